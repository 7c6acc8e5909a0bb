"""The console in Chromium, which must be on the PATH."""

import json
import os
from unittest import mock

from cluster import ClusterTest
from test_node import node_test


class Console(ClusterTest):
    def test_chromium(self) -> None:
        with mock.patch.dict(os.environ, CLUSTER_COMMAND=json.dumps(self.cluster_command)):
            node_test("console")
