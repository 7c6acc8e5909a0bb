"""Documents, batches, expiry and bad input, through azure-cosmos."""

import json
from concurrent.futures import ThreadPoolExecutor

from azure.core import MatchConditions
from azure.cosmos import PartitionKey
from azure.cosmos.exceptions import CosmosBatchOperationError
from azure.cosmos.partition_key import NonePartitionKeyValue, NullPartitionKeyValue

from account import AccountTest, header, plain, query, send

IDS = "SELECT VALUE c.id FROM c ORDER BY c.id"
UNIQUE_EMAIL = {"uniqueKeys": [{"paths": ["/email"]}]}


class Items(AccountTest):
    def test_a_document_from_its_creation_to_its_deletion(self) -> None:
        container, given = self.create(), {"id": "é %+", "pk": "ü", "n": 2**53 + 1}
        created = container.create_item(given)
        self.assertEqual(plain(created), given)
        self.assertEqual(header(container, "x-ms-request-charge"), "5")
        self.assertEqual(self.reach(container, node=3).read_item(given["id"], "ü"), created)
        with self.refused(409):
            container.create_item(given)

        unchanged = {"etag": created["_etag"], "match_condition": MatchConditions.IfNotModified}
        replaced = container.replace_item(given["id"], given | {"n": 2}, **unchanged)
        self.assertEqual((replaced["n"], replaced["_rid"]), (2, created["_rid"]))
        for stale in (
            lambda: container.replace_item(given["id"], given, **unchanged),
            lambda: container.upsert_item(given, **unchanged),
            lambda: container.delete_item(given["id"], "ü", **unchanged),
        ):
            with self.refused(412):
                stale()
        known = {"etag": replaced["_etag"], "match_condition": MatchConditions.IfModified}
        self.assertFalse(container.read_item(given["id"], "ü", **known))

        # Given a document and not an id, the SDK goes by its rid.
        renamed = container.replace_item(created, given | {"id": "b"})
        self.assertEqual(container.read_item(created, "ü"), renamed)
        self.assertEqual(query(container, IDS), ["b"])
        container.delete_item(created, "ü")
        with self.refused(404):
            container.delete_item("b", "ü")
        self.assertFalse(container.upsert_item(given, no_response=True))

    def test_a_document_is_known_by_its_key_and_its_id(self) -> None:
        container = self.create()
        keys = [({"pk": 1}, 1.0), ({"pk": "1"}, "1"), ({"pk": True}, True)]
        keys += [({"pk": None}, NullPartitionKeyValue), ({}, NonePartitionKeyValue)]
        for members, _ in keys:
            container.create_item({"id": "a", **members})
        for members, key in keys:
            self.assertEqual(plain(container.read_item("a", key)), {"id": "a", **members})

    def test_patches_from_every_node_each_count_once(self) -> None:
        container = self.create()
        container.create_item({"id": "a", "pk": 1, "list": []})
        clients = [self.reach(container, node=1 + number % 3) for number in range(6)]
        changes = [{"op": "incr", "path": "/n", "value": 1}]
        with ThreadPoolExecutor(len(clients)) as pool:
            counts = pool.map(lambda it: it.patch_item("a", 1, changes)["n"], clients * 10)
            self.assertEqual(sorted(counts), list(range(1, 61)))

        with self.refused(412):
            container.patch_item("a", 1, changes, filter_predicate="FROM c WHERE c.n < 60")
        with self.refused(400, "Operation 2"):
            container.patch_item("a", 1, [*changes, {"op": "remove", "path": "/list/0"}])
        patched = container.patch_item("a", 1, changes, filter_predicate="FROM c WHERE c.n = 60")
        self.assertEqual(patched["n"], 61)

    def test_a_batch_sees_its_own_writes_and_is_all_or_nothing(self) -> None:
        container = self.create(unique_key_policy=UNIQUE_EMAIL)
        container.create_item({"id": "a", "pk": 1, "email": "x"})
        container.create_item({"id": "a", "pk": 2, "email": "x"})
        with self.refused(409, "unique key"):
            container.create_item({"id": "b", "pk": 1, "email": "x"})
        batch = [
            ("patch", ("a", [{"op": "set", "path": "/email", "value": "y"}])),
            ("create", ({"id": "b", "pk": 1, "email": "x"},)),
            ("read", ("b",)),
            ("delete", ("a",)),
            ("upsert", ({"id": "a", "pk": 1, "email": "z"},)),
            ("replace", ("b", {"id": "b", "pk": 1, "email": "y"})),
        ]
        emails = "SELECT VALUE c.email FROM c WHERE c.pk = 1 AND c.email > '' ORDER BY c.id"
        with self.assertRaises(CosmosBatchOperationError) as raised:
            clash = ("create", ({"id": "c", "pk": 1, "email": "z"},))
            container.execute_item_batch([*batch, clash, batch[2]], 1)
        statuses = [it["statusCode"] for it in raised.exception.operation_responses]
        self.assertEqual(statuses, [424] * 6 + [409, 424])
        self.assertEqual(query(container, emails), ["x"])

        results = container.execute_item_batch(batch, 1)
        self.assertEqual([it["statusCode"] for it in results], [200, 201, 200, 204, 201, 200])
        self.assertEqual(results[2]["resourceBody"], results[1]["resourceBody"])
        self.assertEqual(container.read_item("b", 1), results[5]["resourceBody"])
        self.assertEqual(query(container, emails), ["z", "y"])

    def test_an_expired_document_is_hidden_at_once_and_deleted_by_a_task(self) -> None:
        container = self.create(default_ttl=1)
        for name, ttl in ("own", 2), ("never", -1), ("later", 9999):
            container.create_item({"id": name, "pk": name, "ttl": ttl})
        for name in "default", "reborn":
            container.create_item({"id": name, "pk": name})
        self.eventually(lambda: query(container, IDS), ["later", "never"])
        with self.refused(404):
            container.read_item("own", "own")
        with self.refused(404):
            container.replace_item("default", {"id": "default", "pk": "default"})
        container.create_item({"id": "reborn", "pk": "reborn", "ttl": -1})
        with self.refused(400, "'ttl' cannot be 0"):
            container.create_item({"id": "bad", "pk": 1, "ttl": 0})

        self.sql("ALTER SYSTEM SET enable_kv_ttl = true")
        self.sql("ALTER SYSTEM TRIGGER TTL")
        history = "oceanbase.DBA_OB_KV_TTL_TASK_HISTORY WHERE TABLE_NAME = 'c'"
        self.eventually(lambda: self.sql(f"SELECT SUM(TTL_DEL_CNT) FROM {history}"), [(2,)])
        self.assertEqual(self.sql(f"CHECK TABLE {self.database.id}.c")[0][-1], "OK")
        # Without TTL, a document that was only hidden would show again.
        self.database.replace_container(container, PartitionKey("/pk"))
        self.assertEqual(query(container, IDS), ["later", "never", "reborn"])

    def test_a_new_default_lifetime_applies_to_the_stored_documents(self) -> None:
        container = self.create()
        container.create_item({"id": "default", "pk": 1})
        container.create_item({"id": "own", "pk": 1, "ttl": 1})
        container.create_item({"id": "never", "pk": 1, "ttl": -1})
        for default_ttl, left in (-1, ["default", "never"]), (1, ["never"]):
            self.database.replace_container(container, PartitionKey("/pk"), default_ttl=default_ttl)
            self.eventually(lambda: query(container, IDS), left)

    def test_bad_input_is_refused_with_its_cause(self) -> None:
        documents = f"{self.create().container_link}/docs"

        def holding(value: str) -> bytes:
            return f'{{"id": "a", "pk": 1, "value": {value}}}'.encode()

        for body, headers, status, cause in [
            (b'{"id": "a",', {}, 400, "not valid JSON"),
            (b'{"id": "\xff"}', {}, 400, "not valid JSON"),
            (b"[]", {}, 400, "must be a JSON object"),
            (b'{"id": 7, "pk": 1}', {}, 400, "'id' is required"),
            (b'{"id": "a/b", "pk": 1}', {}, 400, "An id cannot"),
            (b'{"id": "a", "pk": 2}', {}, 400, "doesn't match partition key"),
            (holding("[" * 128 + "]" * 128), {}, 400, "deeper than 128"),
            (holding("[" * 100_000), {}, 400, "deeper than 128"),
            (holding(json.dumps("x" * 2**21)), {}, 413, "larger than 2 MB"),
            (holding("1"), {"x_ms_documentdb_partitionkey": ""}, 400, "needs a partition key"),
            (holding("1"), {"x_ms_documentdb_partitionkey": "1"}, 400, "not an array"),
            (holding("1"), {"x_ms_consistency_level": "Firm"}, 400, "choose one of"),
            (holding("1"), {"a_im": "Incremental feed"}, 400, "the change feed"),
        ]:
            with self.subTest(cause=cause):
                headers = {"x_ms_documentdb_partitionkey": "[1]", **headers}
                answer = send("POST", documents, body, **headers)
                self.assertEqual(answer[0], status)
                self.assertIn(cause, answer[1]["message"])
        for extreme in "[" * 127 + "]" * 127, json.dumps("x" * (2**21 - 100)):
            key = {"x_ms_documentdb_partitionkey": "[1]", "x_ms_documentdb_is_upsert": "true"}
            stored = send("POST", documents, holding(extreme), **key)[1]
            self.assertEqual(send("GET", documents)[1]["Documents"], [stored])
            self.assertEqual(stored["value"], json.loads(extreme))
