"""Login sessions that end after a time without use, on the document API."""

import os
import secrets
import time
from contextlib import suppress

import pymysql
from azure.cosmos import CosmosClient, DatabaseProxy, PartitionKey
from azure.cosmos.exceptions import CosmosResourceNotFoundError

SQL_PORT = int(os.environ.get("SQL_PORT", "2881"))
HTTP_PORT = SQL_PORT + 2


class SessionStore:
    def __init__(self, database: DatabaseProxy) -> None:
        # With -1, each document's own `ttl` counts, from its last write.
        self.sessions = database.create_container_if_not_exists(
            "logins", PartitionKey("/id"), default_ttl=-1
        )

    def log_in(self, user: str, idle_seconds: int = 30 * 60) -> str:
        token = secrets.token_urlsafe(32)
        session = {"id": token, "user": user, "requests": 0, "ttl": idle_seconds}
        self.sessions.create_item(session)
        return token

    def use(self, token: str) -> dict | None:
        """Returns the session and renews it, or None if it has ended."""
        # One atomic step. A read and then an upsert could undo a logout between them.
        count = {"op": "incr", "path": "/requests", "value": 1}
        try:
            return self.sessions.patch_item(token, token, [count])
        except CosmosResourceNotFoundError:
            return None

    def log_out(self, token: str) -> None:
        with suppress(CosmosResourceNotFoundError):
            self.sessions.delete_item(token, token)


def document_key() -> str:
    """An application would have this in its configuration."""
    with pymysql.connect(host="127.0.0.1", port=SQL_PORT, user="root@test") as root:
        cursor = root.cursor()
        cursor.execute("SHOW DOCUMENT KEY")
        return cursor.fetchone()[0]


def describe(session: dict | None) -> str:
    return f"{session['user']}, request {session['requests']}" if session else "refused"


def show(store: SessionStore) -> None:
    ann, bo = store.log_in("ann"), store.log_in("bo", idle_seconds=1)
    print("Ann may idle for 30 minutes, and Bo for 1 second.")
    first = store.use(ann)
    print("Ann's token:", describe(first))

    time.sleep(1.5)
    second = store.use(ann)
    print("Ann's token, 1.5 seconds later:", describe(second))
    print("Her session was renewed:", second["_ts"] > first["_ts"])
    # An expired document is absent at once, whether or not a task has deleted it.
    print("Bo's token:", describe(store.use(bo)))

    store.log_out(ann)
    print("Ann's token, after she logs out:", describe(store.use(ann)))


if __name__ == "__main__":
    endpoint = f"http://127.0.0.1:{HTTP_PORT}"
    with CosmosClient(
        endpoint, document_key(), multiple_write_locations=True
    ) as client:
        show(SessionStore(client.create_database_if_not_exists("web")))
