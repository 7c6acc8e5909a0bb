"""Queries and the indexing modes, through azure-cosmos."""

import json
import random

from azure.cosmos import ContainerProxy, PartitionKey
from azure.cosmos.documents import IndexingDirective

from account import AccountTest, fill, header, query

VALUES = [None, True, False, -1, 0, 0.5, 2, 1e300, "", "a", "a\0", "ab", [], [2], {"b": 2}]
VALUES += ["long" * 40 + ending for ending in "xy"]


def random_document(rng: random.Random, number: int) -> dict:
    document = {"id": str(number), "pk": number % 7}
    document |= {name: rng.choice(VALUES) for name in "ab" if rng.random() < 0.9}
    document["list"] = [{"v": it} for it in rng.sample(VALUES, rng.randrange(3))]
    return document


def random_filter(rng: random.Random, depth: int = 2) -> str:
    if depth and rng.random() < 0.6:
        parts = [random_filter(rng, depth - 1) for _ in range(2)]
        return rng.choice(["({} AND {})", "({} OR {})", "({} AND NOT {})"]).format(*parts)
    path = rng.choice(["c.a", "c.a", "c.b", "c.a.b", "c.a[0]", "c.pk", "c.list[1].v"])
    x, y = (json.dumps(it) for it in rng.sample(VALUES, 2))
    comparison = rng.choice(["=", "=", "<", "<=", ">", ">=", "!="])
    tests = [f"{path} {comparison} {x}", f"{x} {comparison} {path}", f"{path} IN ({x}, {y})"]
    tests += [f"({path} BETWEEN {x} AND {y})", f"STARTSWITH({path}, {x})", f"{path} LIKE 'a%'"]
    tests += [f"IS_DEFINED({path})", f"ARRAY_CONTAINS(c.list, {{v: {x}}})", path]
    tests += [f"EXISTS(SELECT 1 FROM e IN c.list WHERE e.v {comparison} {x})"]
    return rng.choice(tests)


class Queries(AccountTest):
    def cost(self, container: ContainerProxy, text: str, expected: list) -> float:
        self.assertEqual(query(container, text, max_item_count=-1), expected)
        return float(header(container, "x-ms-request-charge"))

    def change_policy(self, container: ContainerProxy, **policy: object) -> None:
        self.database.replace_container(container, PartitionKey("/pk"), indexing_policy=policy)

    def wait_for_index(self, container: ContainerProxy) -> None:
        progress = "x-ms-documentdb-collection-index-transformation-progress"
        self.eventually(lambda: container.read().get_response_headers()[progress], "100")

    def test_within_and_across_partitions_with_parameters(self) -> None:
        container = self.create()
        fill(container, [{"id": str(n), "pk": n % 5, "n": n} for n in range(50)])
        text = "SELECT VALUE c.n FROM c WHERE c.n >= @least ORDER BY c.n DESC"
        least = [{"name": "@least", "value": 40}]
        self.assertEqual(query(container, text, parameters=least), list(range(49, 39, -1)))
        self.assertEqual(query(container, text, parameters=least, partition_key=2), [47, 42])
        grouped = "SELECT c.pk, SUM(c.n) AS sum FROM c WHERE c.pk < 2 GROUP BY c.pk"
        self.assertEqual(query(container, grouped), [{"pk": 0, "sum": 225}, {"pk": 1, "sum": 235}])
        found = container.read_items([("7", 2), ("8", 3), ("9", 0)])
        self.assertEqual([it["n"] for it in found], [7, 8])
        with self.refused(400, "Syntax error near 'FORM c'"):
            query(container, "SELECT * FORM c")

    def test_a_continuation_holds_on_any_node_and_across_writes(self) -> None:
        container = self.create()
        fill(container, [{"id": str(n), "pk": n % 5, "n": n} for n in range(30)])
        nodes = [self.reach(container, node=node) for node in (1, 2, 3)]
        for order in "", "ORDER BY c.n":
            text, seen, continuation = f"SELECT VALUE c.n FROM c WHERE c.n >= 0 {order}", [], None
            for turn in range(8):
                pages = nodes[turn % 3].query_items(
                    text, enable_cross_partition_query=True, max_item_count=4
                )
                pages = pages.by_page(continuation)
                seen += next(pages)
                continuation = pages.continuation_token
                container.upsert_item({"id": f"new{turn}", "pk": turn, "n": -1})
            self.assertEqual((seen if order else sorted(seen), continuation), ([*range(30)], None))

    def test_a_prefix_of_a_hierarchical_key(self) -> None:
        container = self.create(partition_key=PartitionKey(["/a", "/b"], kind="MultiHash"))
        for n in range(12):
            container.create_item({"id": str(n), "a": f"a{n % 3}", "b": n, "n": n})
        text = "SELECT VALUE c.n FROM c ORDER BY c.n"
        self.assertEqual(query(container, text, partition_key=["a1"]), [1, 4, 7, 10])
        self.assertEqual(query(container, text, partition_key=["a1", 4]), [4])

    def test_an_index_changes_no_answer(self) -> None:
        rng = random.Random(1)
        policies = {"none": {"indexingMode": "none"}, "all": {}, "lazy": {"indexingMode": "lazy"}}
        policies["some"] = {"excludedPaths": [{"path": "/a/*"}]}
        containers = [self.create(name, indexing_policy=it) for name, it in policies.items()]
        documents = [random_document(rng, number) for number in range(80)]
        rewritten = [random_document(rng, number) for number in range(30)]
        for container in containers:
            fill(container, documents)
            for number, document in enumerate(rewritten):
                container.upsert_item(document)
                if number % 9 == 0:
                    left_out = document | {"id": f"left out {number}"}
                    container.create_item(left_out, indexing_directive=IndexingDirective.Exclude)
                if number % 5 == 0:
                    container.delete_item(document["id"], document["pk"])
        matches = 0
        for _ in range(120):
            order = rng.choice(["", "", "ORDER BY c.a", "ORDER BY c.a DESC, c.b", "ORDER BY c.id"])
            where = f"WHERE {random_filter(rng)}" if rng.random() < 0.9 else ""
            text = f"SELECT VALUE c.id FROM c {where} {order}"
            options = {"enable_scan_in_query": True, "max_item_count": rng.choice([7, 100])}
            expected = query(containers[0], text, **options)
            matches += len(expected)
            for container in containers[1], containers[3]:
                self.assertEqual(query(container, text, **options), expected, text)
            self.eventually(lambda t=text, o=options: query(containers[2], t, **o), expected)
        self.assertGreater(matches, 1000)

    def test_the_mode_can_be_changed_on_a_full_container(self) -> None:
        container = self.create(indexing_policy={"indexingMode": "none"})
        fill(container, [{"id": str(n), "pk": n % 9, "n": n, "pad": "x" * 200} for n in range(900)])
        text = "SELECT VALUE c.id FROM c WHERE c.n = 77"
        self.assertEqual(container.read_item("77", 5)["n"], 77)
        with self.refused(400, "indexing mode is none"):
            query(container, text)
        self.assertEqual(query(container, text, enable_scan_in_query=True), ["77"])
        scan = float(header(container, "x-ms-request-charge"))

        self.change_policy(container, indexingMode="consistent")
        container.create_item({"id": "during", "pk": 0, "n": -1})
        self.assertEqual(query(container, text), ["77"])
        self.wait_for_index(container)
        for narrow, expected in [
            (text, ["77"]),
            ("SELECT VALUE c.id FROM c WHERE c.n < 0", ["during"]),
            ("SELECT TOP 2 VALUE c.n FROM c ORDER BY c.n DESC", [899, 898]),
            ("SELECT VALUE c.n FROM c WHERE c.n BETWEEN 5 AND 6 ORDER BY c.n", [5, 6]),
        ]:
            self.assertLess(self.cost(container, narrow, expected), scan / 20)
        self.assertEqual(header(container, "x-ms-consistency-level"), "Strong")

        self.change_policy(container, indexingMode="lazy")
        self.wait_for_index(container)
        container.replace_item("during", {"id": "during", "pk": 0, "n": -2})
        self.assertEqual(container.read_item("during", 0)["n"], -2)
        self.assertEqual(header(container, "x-ms-consistency-level"), "Strong")
        changed = "SELECT VALUE c.id FROM c WHERE c.n = -2"
        self.eventually(lambda: query(container, changed), ["during"])
        self.assertEqual(header(container, "x-ms-consistency-level"), "Eventual")
        self.assertLess(self.cost(container, changed, ["during"]), scan / 20)

        self.change_policy(container, excludedPaths=[{"path": "/n/?"}])
        self.wait_for_index(container)
        self.assertGreater(self.cost(container, text, ["77"]), scan / 2)
        self.assertEqual(self.sql(f"CHECK TABLE {self.database.id}.c")[0][-1], "OK")
