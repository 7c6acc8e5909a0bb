"""Runs the tests in `node/`, whose packages `npm ci` must have installed."""

from pathlib import Path

from cluster import PORTS, ClusterTest, run


class Node(ClusterTest):
    def node_test(self, name: str) -> None:
        script = Path(__file__).parent / "node" / f"{name}.test.js"
        run(["node", str(script), *map(str, PORTS)])

    def test_mysql2(self) -> None:
        self.node_test("mysql2")

    def test_express_mysql_session(self) -> None:
        self.node_test("session")
