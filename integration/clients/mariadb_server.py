"""A throwaway MariaDB server on loopback."""

import getpass
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cluster import PATIENCE_SECONDS, login, run

SETTINGS = [
    "--no-defaults",
    "--character-set-server=utf8mb4",
    "--default-time-zone=+00:00",
    "--innodb-log-file-size=16M",
    "--innodb-flush-log-at-trx-commit=0",
    f"--user={getpass.getuser()}",
]


@contextmanager
def mariadb_server(port: int) -> Iterator[None]:
    # Debian keeps the server outside an ordinary user's PATH.
    program = shutil.which("mariadbd", path=os.environ["PATH"] + ":/usr/sbin")
    assert program, "mariadb-server is not installed"
    with tempfile.TemporaryDirectory() as folder:
        settings = [*SETTINGS, f"--datadir={folder}/data"]
        run(["mariadb-install-db", *settings, "--auth-root-authentication-method=normal"])
        log = Path(folder, "log")
        places = ["--bind-address=127.0.0.1", f"--port={port}", f"--socket={folder}/socket"]
        command = [program, *settings, *places, f"--log-error={log}"]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
            try:
                deadline = time.monotonic() + PATIENCE_SECONDS
                ping = ["mariadb-admin", *login(port, "root"), "ping"]
                while subprocess.run(ping, capture_output=True, check=False).returncode != 0:
                    assert server.poll() is None and time.monotonic() < deadline, log.read_text()
                    time.sleep(0.1)
                yield
            finally:
                server.kill()
