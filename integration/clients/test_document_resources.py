"""Keys, databases, containers, users and permissions, through azure-cosmos."""

import base64
import json
import time
from collections.abc import Callable
from email.utils import formatdate

import pymysql
from azure.core import MatchConditions
from azure.cosmos import PartitionKey

from account import KEY, AccountTest, endpoint, plain, query, send


class Resources(AccountTest):
    def test_the_account_lists_every_node_with_the_answering_one_first(self) -> None:
        account = self.connect(node=2).get_database_account()
        endpoints = [it["databaseAccountEndpoint"] for it in account.WritableLocations]
        self.assertEqual(endpoints, [f"{endpoint(node)}/" for node in (2, 1, 3)])
        self.assertEqual(account.ConsistencyPolicy["defaultConsistencyLevel"], "Strong")

    def test_a_key_opens_its_own_tenant_and_no_other(self) -> None:
        self.assertEqual(self.sql("SHOW DOCUMENT KEY"), [(KEY,)])
        self.sql("CREATE TENANT other", user="root@sys", database=None)
        [(key,)] = self.sql("SHOW DOCUMENT KEY", user="root@other")
        other = self.connect(credential=key)
        self.assertEqual(list(other.list_databases()), [])
        rid = self.database.read()["_rid"]
        self.assertEqual(self.client.get_database_client(rid).read()["id"], self.database.id)
        with self.refused(404):
            other.get_database_client(rid).read()
        with self.assertRaisesRegex(pymysql.Error, "take another"):
            self.sql(f"ALTER SYSTEM SET DOCUMENT KEY = '{KEY}'", user="root@other")

        replacement = base64.b64encode(b"a replacement for it").decode()
        self.sql(f"ALTER SYSTEM SET DOCUMENT KEY = '{replacement}'", user="root@other")
        with self.refused(401, "SHOW DOCUMENT KEY"):
            list(other.list_databases())
        self.assertEqual(send("GET", "dbs", authorization="")[0], 401)

    def test_a_signature_lasts_fifteen_minutes(self) -> None:
        dates = [formatdate(time.time() + 60 * it, usegmt=True) for it in (-20, -10, 10, 20)]
        statuses = [send("GET", "dbs", x_ms_date=date)[0] for date in dates]
        self.assertEqual(statuses, [403, 200, 200, 403])

    def test_a_resource_is_there_on_every_node_at_once(self) -> None:
        self.create("Orders")
        self.create("orders")
        for node in 2, 3:
            database = self.connect(node).get_database_client(self.database.id)
            pages = database.list_containers(max_item_count=1).by_page()
            self.assertEqual(
                [[it["id"] for it in page] for page in pages], [["Orders"], ["orders"]]
            )
        found = self.database.query_containers("SELECT VALUE r.id FROM r WHERE r.id < 'a'")
        self.assertEqual(list(found), ["Orders"])
        with self.refused(409, "already exists"):
            self.create("orders")

    def test_a_container_keeps_its_key_and_can_change_the_rest(self) -> None:
        with self.refused(400, "system property"):
            self.create(partition_key=PartitionKey("/_ts"))
        container = self.create(offer_throughput=1000)
        old = container.read()
        with self.refused(400, "cannot be changed"):
            self.database.replace_container(container, PartitionKey("/other"))
        unchanged = {"etag": old["_etag"], "match_condition": MatchConditions.IfNotModified}
        self.database.replace_container(container, PartitionKey("/pk"), default_ttl=9, **unchanged)
        self.assertEqual(container.read()["defaultTtl"], 9)
        with self.refused(412):
            self.database.delete_container(container, **unchanged)
        container.replace_throughput(2000)
        self.assertEqual(container.get_throughput().offer_throughput, 2000)

    def test_a_client_follows_a_container_that_is_created_again(self) -> None:
        stale = self.reach(self.create(), node=2, consistency_level="Session")
        stale.create_item({"id": "old", "pk": 1})
        self.database.delete_container("c")
        with self.refused(404):
            stale.read_item("old", 1)
        self.create(partition_key=PartitionKey("/other"))
        stale.create_item({"id": "new", "other": 2})
        self.assertEqual(query(stale, "SELECT VALUE c.id FROM c"), ["new"])

    def test_sql_can_read_a_container_and_not_change_it(self) -> None:
        self.create().create_item({"id": "a", "pk": 1})
        table = f"{self.database.id}.c"
        self.assertEqual(self.sql(f"SELECT body FROM {table}"), [('{"id":"a","pk":1}',)])
        for change in "DELETE FROM {}", "DROP TABLE {}", "TRUNCATE {}", "ALTER TABLE {} ADD n INT":
            with self.assertRaisesRegex(pymysql.Error, "can only read it"):
                self.sql(change.format(table))

    def test_a_token_allows_what_its_permission_does(self) -> None:
        container, other = self.create(), self.create("other")
        document = container.create_item({"id": "a", "pk": 1})
        user, link = self.database.create_user({"id": "ann"}), container.container_link
        grant = {"id": "p", "permissionMode": "Read", "resource": link}
        token = user.create_permission(grant).properties["_token"]
        tokens = {link: token, other.container_link: token}
        own, foreign = (self.reach(it, node=2, credential=tokens) for it in (container, other))

        self.assertEqual(own.read_item("a", 1), document)
        with self.refused(403, "does not allow"):
            own.delete_item("a", 1)
        with self.refused(403):
            foreign.read_item("a", 1)

        user.replace_permission("p", grant | {"permissionMode": "All", "resourcePartitionKey": [2]})
        own.create_item({"id": "b", "pk": 2})
        found = own.query_items("SELECT * FROM c WHERE c.pk IN (1, 2)", partition_key=2)
        self.assertEqual([plain(it) for it in found], [{"id": "b", "pk": 2}])
        for beyond in lambda: own.read_item("a", 1), lambda: query(own, "SELECT * FROM c"):
            with self.refused(403):
                beyond()
        self.assertEqual(send("DELETE", link, authorization=token)[0], 403)

        self.database.delete_user("ann")
        with self.refused(401, "has been deleted"):
            own.read_item("b", 2)

    def test_a_narrow_token_has_no_way_round(self) -> None:
        container, user = self.create(), self.database.create_user({"id": "ann"})
        link, documents = container.container_link, f"{container.container_link}/docs"
        for name in "ab":
            container.create_item({"id": name, "pk": 1})
        container.scripts.create_stored_procedure({"id": "p", "body": "() => {}"})

        def holder(name: str, **grant: object) -> Callable[..., int]:
            permission = user.create_permission({"id": name, "permissionMode": "All", **grant})
            own = {"authorization": permission.properties["_token"]}
            own["x_ms_documentdb_partitionkey"] = "[1]"
            return lambda *request, **headers: send(*request, **own | headers)[0]

        of_a = holder("document", resource=f"{documents}/a")
        of_key = holder("key", resource=link, resourcePartitionKey=[1])
        same, renamed = b'{"id": "a", "pk": 1}', b'{"id": "z", "pk": 1}'
        read = b'[{"operationType": "Read", "id": "b"}]'
        bulk = {"x_ms_cosmos_is_batch_request": "true"}
        for request, headers, statuses in [
            (("PUT", f"{documents}/a", same), {}, (200, 200)),
            (("PUT", f"{documents}/a", renamed), {}, (403, 403)),
            (("GET", f"{documents}/b"), {}, (403, 200)),
            (("GET", documents), {}, (403, 200)),
            (("GET", documents), {"x_ms_documentdb_partitionkey": ""}, (403, 403)),
            (("POST", documents, read), bulk | {"x_ms_cosmos_batch_atomic": "true"}, (403, 200)),
            (("POST", documents, read), bulk, (403, 403)),
            (("POST", f"{link}/sprocs/p"), {}, (403, 200)),
            (("POST", f"{link}/sprocs/p"), {"x_ms_documentdb_partitionkey": "[2]"}, (403, 403)),
            (("DELETE", f"{link}/sprocs/p"), {}, (403, 403)),
            (("GET", f"{user.user_link}/permissions"), {}, (403, 403)),
            (("GET", "offers"), {}, (403, 403)),
        ]:
            seen = of_a(*request, **headers), of_key(*request, **headers)
            self.assertEqual(seen, statuses, (request, headers))

    def test_a_token_expires(self) -> None:
        link, user = self.create().container_link, self.database.create_user({"id": "ann"})
        user.create_permission({"id": "p", "permissionMode": "Read", "resource": link})
        path = f"{user.user_link}/permissions/p"
        tokens = [send("GET", path, x_ms_documentdb_expiry_seconds=it)[1] for it in ("1", "999")]
        brief, lasting = (it["_token"] for it in tokens)
        self.eventually(lambda: send("GET", link, authorization=brief)[0], 403)
        self.assertEqual(send("GET", link, authorization=lasting)[0], 200)

        widened = json.dumps({"id": "p", "permissionMode": "All", "resource": link}).encode()
        self.assertEqual(send("PUT", path, widened, x_ms_documentdb_expiry_seconds="0")[0], 400)
        self.assertEqual(send("GET", path)[1]["permissionMode"], "Read")
