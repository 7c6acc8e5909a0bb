"""Three-node clusters for tests. `ebb` must be on the PATH."""

import os
import subprocess
import tempfile
import time
import unittest
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import pymysql
from pymysql.cursors import Cursor

# By default the README's ports, so that the commands under test are the ones in it.
BASE_PORT = int(os.environ.get("CLIENTS_BASE_PORT", "2881"))
PORTS = (BASE_PORT, BASE_PORT + 10, BASE_PORT + 20)
# For a test's second cluster, or its MariaDB.
SPARE_PORT = BASE_PORT + 100
PATIENCE_SECONDS = 60


@contextmanager
def cluster(base_port: int, *options: str) -> Iterator[list[str]]:
    """Gives the start of a command that controls it."""
    with tempfile.TemporaryDirectory() as folder:
        command = ["ebb", "cluster", "--dir", folder]
        try:
            run([*command, "up", "--detach", "--base-port", str(base_port), *options])
            yield command
        finally:
            run([*command, "down"])


def run(command: list[str], given: bytes = b"") -> bytes:
    """What a command prints. It must succeed."""
    ended = subprocess.run(
        command, input=given, capture_output=True, check=False, timeout=5 * PATIENCE_SECONDS
    )
    if ended.returncode != 0:
        printed = (ended.stdout + ended.stderr).decode(errors="replace")
        raise AssertionError(f"{command} ended with {ended.returncode}:\n{printed}")
    return ended.stdout


def login(port: int = PORTS[0], user: str = "root@test") -> list[str]:
    """The options for MariaDB's programs."""
    return ["--no-defaults", "-h127.0.0.1", f"-P{port}", f"-u{user}"]


class ClusterTest(unittest.TestCase):
    """A test case with a cluster of its own."""

    maxDiff = None
    up_options: tuple[str, ...] = ()

    @classmethod
    def setUpClass(cls) -> None:
        cls.cluster_command = cls.enterClassContext(cluster(BASE_PORT, *cls.up_options))

    def control(self, *arguments: object) -> bytes:
        return run([*self.cluster_command, *map(str, arguments)])

    def cursor(self, port: int = PORTS[0], user: str = "root@test", **options: object) -> Cursor:
        options = {"database": "test", **options}
        connection = pymysql.connect(host="127.0.0.1", port=port, user=user, **options)
        return self.enterContext(connection).cursor()

    def eventually(self, observe: Callable[[], object], expected: object) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while (seen := observe()) != expected and time.monotonic() < deadline:
            time.sleep(0.05)
        self.assertEqual(seen, expected)


def rows(cursor: Cursor, sql: str) -> list[tuple]:
    cursor.execute(sql)
    return list(cursor.fetchall())
