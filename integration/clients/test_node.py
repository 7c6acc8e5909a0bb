"""Runs the tests in `node/`, whose packages `npm ci` must have installed."""

import json
import os
from pathlib import Path
from unittest import mock

from account import KEY
from cluster import PORTS, ClusterTest, run


def node_test(name: str) -> None:
    script = Path(__file__).parent / "node" / f"{name}.test.js"
    run(["node", str(script), *map(str, PORTS)])


class Node(ClusterTest):
    def test_mysql2(self) -> None:
        node_test("mysql2")

    def test_express_mysql_session(self) -> None:
        node_test("session")


class Cosmos(ClusterTest):
    up_options = ("--document-key", KEY, "--faults")

    def test_azure_cosmos(self) -> None:
        account = json.dumps({"key": KEY, "command": self.cluster_command})
        with mock.patch.dict(os.environ, ACCOUNT=account):
            node_test("cosmos")
