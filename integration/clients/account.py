"""A cluster as an account of the document API, for the tests of Microsoft's Python SDK."""

import base64
import hmac
import http.client
import json
import uuid
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from email.utils import formatdate
from urllib.parse import quote

from azure.cosmos import ContainerProxy, CosmosClient, PartitionKey
from azure.cosmos.exceptions import CosmosHttpResponseError

from cluster import PATIENCE_SECONDS, PORTS, ClusterTest, rows

KEY = base64.b64encode(b"the key of the clients' tests").decode()
HTTP_PORTS = tuple(port + 2 for port in PORTS)


def endpoint(node: int) -> str:
    return f"http://127.0.0.1:{HTTP_PORTS[node - 1]}"


def header(container: ContainerProxy, name: str) -> str:
    """Of the last response."""
    return container.client_connection.last_response_headers[name]


def query(container: ContainerProxy, text: str, **options: object) -> list:
    return list(container.query_items(text, enable_cross_partition_query=True, **options))


def plain(document: dict) -> dict:
    return {name: value for name, value in document.items() if not name.startswith("_")}


def fill(container: ContainerProxy, documents: list[dict]) -> None:
    for key in {document["pk"] for document in documents}:
        creates = [("create", (it,)) for it in documents if it["pk"] == key]
        for start in range(0, len(creates), 100):
            container.execute_item_batch(creates[start : start + 100], key)


def send(
    method: str, path: str, body: bytes = b"", node: int = 1, **headers: str
) -> tuple[int, dict, http.client.HTTPMessage]:
    """A signed request that no SDK would make, or would repeat. `x_ms_a` is the header `x-ms-a`."""
    segments, date = path.split("/"), headers.pop("x_ms_date", formatdate(usegmt=True))
    kind, link = (segments[-1], segments[:-1]) if len(segments) % 2 else (segments[-2], segments)
    text = f"{method.lower()}\n{kind}\n{'/'.join(link)}\n{date.lower()}\n\n"
    signature = base64.b64encode(hmac.digest(base64.b64decode(KEY), text.encode(), "sha256"))
    signed = {"x-ms-date": date, "authorization": quote(b"type=master&ver=1.0&sig=" + signature)}
    signed |= {name.replace("_", "-"): value for name, value in headers.items()}
    port = HTTP_PORTS[node - 1]
    with closing(http.client.HTTPConnection("127.0.0.1", port, PATIENCE_SECONDS)) as connection:
        connection.request(method, f"/{path}", body, signed)
        response = connection.getresponse()
        return response.status, json.loads(response.read() or "{}"), response.headers


class AccountTest(ClusterTest):
    """Each test has a database of its own."""

    up_options = ("--document-key", KEY)

    def setUp(self) -> None:
        # The SDK warns of what the service has dropped, such as lazy indexing.
        self.enterContext(warnings.catch_warnings(action="ignore", category=DeprecationWarning))
        self.client = self.connect()
        self.database = self.client.create_database(f"d{uuid.uuid4().hex[:8]}")

    def tearDown(self) -> None:
        self.client.delete_database(self.database)

    def connect(self, node: int = 1, credential: object = KEY, **options: object) -> CosmosClient:
        return self.enterContext(CosmosClient(endpoint(node), credential, **options))

    def create(self, name: str = "c", **options: object) -> ContainerProxy:
        options = {"partition_key": PartitionKey("/pk"), **options}
        return self.database.create_container(name, **options)

    def reach(self, container: ContainerProxy, **options: object) -> ContainerProxy:
        """The same container through a new client."""
        database = self.connect(**options).get_database_client(self.database.id)
        return database.get_container_client(container.id)

    def sql(self, statement: str, **options: object) -> list[tuple]:
        return rows(self.cursor(**options), statement)

    @contextmanager
    def refused(self, status: int, cause: str = "") -> Iterator[None]:
        with self.assertRaises(CosmosHttpResponseError) as raised:
            yield
        self.assertEqual(raised.exception.status_code, status, raised.exception.message)
        self.assertIn(cause, raised.exception.message)
