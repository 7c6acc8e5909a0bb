"""The examples in the manual of the document API run as they are printed."""

import re
import sys
import tempfile
from pathlib import Path

from account import AccountTest, fill, query
from cluster import SPARE_PORT, run

HERE = Path(__file__).parent


def example(page: str, language: str) -> str:
    """The first on the page."""
    text = (HERE.parents[1] / "docs" / page).read_text()
    return re.findall(f"```{language}\n(.*?)```", text, re.DOTALL)[0]


class Manual(AccountTest):
    def test_a_cluster_starts_and_each_sdk_connects(self) -> None:
        start, python, js = (example("documents.md", it) for it in ("sh", "python", "js"))
        python, js = (it.replace(":2883", f":{SPARE_PORT + 2}") for it in (python, js))
        folder = self.enterContext(tempfile.TemporaryDirectory())
        self.addCleanup(run, ["ebb", "cluster", "--dir", folder, "down"])
        # One shell runs all three, since the first leaves the key in its environment.
        script = f"""{start.rstrip()} --dir "$1" --base-port {SPARE_PORT} >&2
            "$2" -c "$3"
            node --input-type=module -e "$4" """
        shell = ["env", "-C", str(HERE / "node"), "sh", "-ec", script, "sh"]
        self.assertEqual(run([*shell, folder, sys.executable, python, js]), b"[42]\n7\n")

    def test_the_procedure_moves_money_or_nothing(self) -> None:
        container = self.create()
        fill(container, [{"id": name, "pk": 1, "balance": 10} for name in "ab"])
        body = example("document-scripts.md", "js")
        container.scripts.create_stored_procedure({"id": "transfer", "body": body})
        container.scripts.execute_stored_procedure("transfer", 1, ["a", "b", 7])
        with self.refused(400, "overdrawn"):
            container.scripts.execute_stored_procedure("transfer", 1, ["a", "b", 7])
        self.assertEqual(query(container, "SELECT VALUE c.balance FROM c ORDER BY c.id"), [3, 17])
