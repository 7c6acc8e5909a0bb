"""A test case with a three-node cluster of its own. `ebb` must be on the PATH."""

import subprocess
import tempfile
import time
import unittest
from collections.abc import Callable

# The default ports, so that the commands under test are the ones in the README.
PORTS = (2881, 2891, 2901)
PATIENCE_SECONDS = 60


class ClusterTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls) -> None:
        cls.folder = cls.enterClassContext(tempfile.TemporaryDirectory())
        cls.cluster("up", "--detach")
        cls.addClassCleanup(cls.cluster, "down")

    @classmethod
    def cluster(cls, *words: str) -> None:
        command = ["ebb", "cluster", *words, "--dir", cls.folder]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)

    def eventually(self, observe: Callable[[], object], expected: object) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while (seen := observe()) != expected and time.monotonic() < deadline:
            time.sleep(0.05)
        self.assertEqual(seen, expected)
