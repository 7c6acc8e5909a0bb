"""The examples in the manual of the document API run as they are printed."""

import re
import sys
from pathlib import Path

from account import KEY, AccountTest, endpoint, fill, query
from cluster import run

HERE = Path(__file__).parent


def example(page: str, language: str) -> str:
    text = (HERE.parents[1] / "docs" / page).read_text()
    [code] = re.findall(f"```{language}\n(.*?)```", text, re.DOTALL)
    return code.replace("http://127.0.0.1:2883", endpoint(1))


class Manual(AccountTest):
    def test_each_sdk_connects(self) -> None:
        within = ["env", "-C", str(HERE / "node"), f"EBB_KEY={KEY}"]
        for language, command, printed in [
            ("python", [sys.executable], b"[42]\n"),
            ("js", ["node", "--input-type=module"], b"7\n"),
        ]:
            code = example("documents.md", language)
            self.assertEqual(run([*within, *command], code.encode()), printed)

    def test_the_procedure_moves_money_or_nothing(self) -> None:
        container = self.create()
        fill(container, [{"id": name, "pk": 1, "balance": 10} for name in "ab"])
        body = example("document-scripts.md", "js")
        container.scripts.create_stored_procedure({"id": "transfer", "body": body})
        container.scripts.execute_stored_procedure("transfer", 1, ["a", "b", 7])
        with self.refused(400, "overdrawn"):
            container.scripts.execute_stored_procedure("transfer", 1, ["a", "b", 7])
        self.assertEqual(query(container, "SELECT VALUE c.balance FROM c ORDER BY c.id"), [3, 17])
