"""An audit log that keeps each event for 30 days, on PyMySQL."""

import os
import sys
import time
import uuid
from datetime import UTC, datetime, timedelta

import pymysql
from pymysql.cursors import Cursor

SQL_PORT = int(os.environ.get("SQL_PORT", "2881"))
PATIENCE_SECONDS = 60

# An account's events lie together in one partition, in order of time. TTL_HIDE makes the
# retention exact for readers, however long the deletion takes.
CREATE_TABLE = """
    CREATE TABLE IF NOT EXISTS audit_log (
      account VARCHAR(36) NOT NULL,
      at      TIMESTAMP(6) NOT NULL,
      id      BIGINT AUTO_INCREMENT,
      action  VARCHAR(255) NOT NULL,
      PRIMARY KEY (account, at, id)
    ) TTL (at + INTERVAL 30 DAY) TTL_HIDE = 'ON' PARTITION BY KEY (account) PARTITIONS 6"""


def record(cursor: Cursor, account: str, events: list[tuple[datetime, str]]) -> None:
    insert = "INSERT INTO audit_log (account, at, action) VALUES (%s, %s, %s)"
    cursor.executemany(insert, [(account, at, action) for at, action in events])


def history(cursor: Cursor, account: str) -> list[str]:
    """Newest first. It needs no condition on the time."""
    query = "SELECT action FROM audit_log WHERE account = %s ORDER BY at DESC"
    cursor.execute(query, [account])
    return [action for (action,) in cursor]


def await_deletion(cursor: Cursor) -> None:
    """Nothing needs to wait for this. It is what an operator would watch."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        cursor.execute(
            "SELECT EXPIRED_CNT, REASON FROM oceanbase.DBA_EBB_TTL_TABLES"
            " WHERE DATABASE_NAME = DATABASE() AND TABLE_NAME = 'audit_log'"
        )
        expired, reason = cursor.fetchone()
        if expired == 0:
            return
        if time.monotonic() > deadline:
            sys.exit(f"{expired} expired events are still stored: {reason}")
        time.sleep(0.2)


def show(cursor: Cursor) -> None:
    cursor.execute("SET time_zone = '+00:00'")
    cursor.execute(CREATE_TABLE)
    account, latest = str(uuid.uuid4()), datetime.now(UTC) - timedelta(hours=12)
    events = [(latest - timedelta(days=n), f"login {n} days ago") for n in range(90)]
    record(cursor, account, events)
    print(f"Recorded {len(events)} events, one a day.")

    kept = history(cursor, account)
    print(f"A query finds {len(kept)}, back to the {kept[-1]}.")

    await_deletion(cursor)
    print(f"A TTL task has deleted the rest, and left {len(history(cursor, account))}.")


if __name__ == "__main__":
    with pymysql.connect(
        host="127.0.0.1",
        port=SQL_PORT,
        user="root@test",
        database="test",
        autocommit=True,
    ) as connection:
        show(connection.cursor())
