"""The programs in `examples/` show what they say, twice over."""

import shutil
import sys
import tempfile
from pathlib import Path

from cluster import PORTS, ClusterTest, rows, run

HERE = Path(__file__).parent
EXAMPLES = HERE.parents[1] / "examples"


class Examples(ClusterTest):
    up_options = ("--auto-ttl",)

    def example(self, program: str, script: Path, port: int) -> str:
        return run(["env", f"SQL_PORT={port}", program, str(script)]).decode()

    def stop_tasks(self) -> None:
        """So that expired rows are still stored."""
        cursor = self.cursor()
        cursor.execute("ALTER SYSTEM SET enable_kv_ttl = false")
        self.addCleanup(cursor.execute, "ALTER SYSTEM SET enable_kv_ttl = true")

    def expired_rows(self, table: str) -> int:
        view = f"SELECT EXPIRED_CNT FROM oceanbase.DBA_EBB_TTL_TABLES WHERE TABLE_NAME = '{table}'"
        return rows(self.cursor(), view)[0][0]

    def test_the_session_store_refuses_an_expired_session_that_is_still_stored(self) -> None:
        self.stop_tasks()
        for port in PORTS[:2]:
            self.assertEqual(
                self.example(sys.executable, EXAMPLES / "session_store.py", port),
                "Ann may idle for 30 minutes, and Bo for 1 second.\n"
                "Ann's token: ann, request 1\n"
                "Ann's token, 1.5 seconds later: ann, request 2\n"
                "Her session was renewed: True\n"
                "Bo's token: refused\n"
                "Ann's token, after she logs out: refused\n",
            )
        self.assertEqual(self.expired_rows("logins"), 2)

    def test_the_rate_limiter_is_exact_and_needs_no_task_to_open_a_window(self) -> None:
        self.stop_tasks()
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        for name in ("package.json", "rate-limiter.js"):
            shutil.copy(EXAMPLES / name, folder)
        (folder / "node_modules").symlink_to((HERE / "node" / "node_modules").resolve())
        for port in PORTS[:2]:
            # On a slow machine a window may end before its fourth request.
            self.assertRegex(
                self.example("node", folder / "rate-limiter.js", port),
                r"\A100 requests at once, limit 10 an hour: 10 allowed\n"
                r"One after another, limit 3 a second: refused after ([3-9]|\d\d+)\n"
                r"In the next window: allowed\n\Z",
            )

    def test_event_retention_keeps_thirty_days_and_tasks_delete_the_rest(self) -> None:
        cursor = self.cursor()
        # Or the second run would wait out the interval of --auto-ttl.
        cursor.execute("ALTER SYSTEM SET kv_ttl_job_interval = '1s'")
        for port in PORTS[:2]:
            self.assertEqual(
                self.example(sys.executable, EXAMPLES / "event_retention.py", port),
                "Recorded 90 events, one a day.\n"
                "A query finds 30, back to the login 29 days ago.\n"
                "A TTL task has deleted the rest, and left 30.\n",
            )
        deleted = (
            "SELECT SUM(TTL_DEL_CNT) FROM oceanbase.DBA_OB_KV_TTL_TASK_HISTORY"
            " WHERE TABLE_NAME = 'audit_log'"
        )
        self.eventually(lambda: rows(cursor, deleted), [(120,)])
