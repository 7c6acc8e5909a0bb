"""The answers recorded from OceanBase, checked by the program that recorded them.

That program is no part of this repository. `cargo test` replays a copy of the answers without it.
"""

import sys
import unittest
from pathlib import Path

from cluster import PORTS, ClusterTest, run

CASES = Path(__file__).resolve().parents[3] / "shared" / "cases"


@unittest.skipUnless((CASES / "answers.py").exists(), "there is no ../shared/cases/answers.py")
class Answers(ClusterTest):
    def test_all_match(self) -> None:
        check = [sys.executable, str(CASES / "answers.py"), "check", str(CASES / "sql.answers")]
        report = run([*check, str(PORTS[0]), "root@test"]).decode()
        self.assertRegex(report, r"^([1-9]\d*) of \1 answers match$")
