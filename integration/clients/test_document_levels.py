"""The consistency levels and failover, through azure-cosmos."""

from azure.cosmos import ContainerProxy

from account import AccountTest, header, query, send

LEVELS = ["Strong", "BoundedStaleness", "Session", "ConsistentPrefix", "Eventual"]


class Levels(AccountTest):
    up_options = (*AccountTest.up_options, "--faults")

    def tearDown(self) -> None:
        self.control("heal")
        self.sql("ALTER SYSTEM SET default_consistency_level = 'STRONG'")
        super().tearDown()

    def read_once(self, container: ContainerProxy, node: int, level: str, token: str = "") -> int:
        """The document's number, or else the status."""
        status, body, _ = send(
            "GET",
            f"{container.container_link}/docs/a",
            node=node,
            x_ms_documentdb_partitionkey="[1]",
            x_ms_consistency_level=level,
            x_ms_session_token=token,
            x_ebb_timeout_ms="1000",
        )
        return body.get("n", status)

    def test_each_level_says_what_it_was_and_cost(self) -> None:
        container = self.create()
        written = int(container.create_item({"id": "a", "pk": 1}).get_response_headers()["lsn"])
        for level, charge in zip(LEVELS, ["2", "2", "1.5", "1", "1"], strict=True):
            reader = self.reach(container, consistency_level=level)
            self.eventually(lambda it=reader: query(it, "SELECT VALUE c.id FROM c"), ["a"])
            reader.read_item("a", 1)
            self.assertEqual(header(reader, "x-ms-consistency-level"), level)
            self.assertEqual(header(reader, "x-ms-request-charge"), charge)
            if level == "BoundedStaleness":
                served, known = (int(header(reader, it)) for it in ("lsn", "x-ms-quorum-acked-lsn"))
                self.assertTrue(written <= served <= known <= served + 100, (served, known))

        self.sql("ALTER SYSTEM SET default_consistency_level = 'SESSION'")
        by_default = self.reach(container)
        by_default.read_item("a", 1)
        self.assertEqual(header(by_default, "x-ms-consistency-level"), "Session")
        with self.refused(400, "may only relax"):
            self.reach(container, consistency_level="Strong").read_item("a", 1)
        self.assertEqual(self.read_once(container, 1, "Session", "garbled"), 400)

    def test_the_levels_differ_on_a_node_that_is_cut_off(self) -> None:
        container = self.create()
        container.create_item({"id": "a", "pk": 1, "n": 1})
        old_token = header(container, "x-ms-session-token")
        cut_off = self.reach(container, node=3, consistency_level="Eventual")
        self.eventually(lambda: query(cut_off, "SELECT VALUE c.n FROM c WHERE c.pk = 1"), [1])
        self.control("isolate", 3)
        container.upsert_item({"id": "a", "pk": 1, "n": 2})
        new_token = header(container, "x-ms-session-token")

        self.assertEqual(cut_off.read_item("a", 1)["n"], 1)
        answers = [self.read_once(container, 3, level, new_token) for level in LEVELS]
        self.assertEqual(answers, [503, 503, 503, 1, 1])
        self.assertEqual(self.read_once(container, 3, "Session", old_token), 1)
        self.assertEqual(
            send("GET", container.container_link, node=3, x_ebb_timeout_ms="500")[0], 503
        )
        self.control("heal")
        self.eventually(lambda: self.read_once(container, 3, "Session", new_token), 2)

    def test_a_session_reads_its_writes_on_a_node_that_lags(self) -> None:
        container = self.reach(self.create(), consistency_level="Session")
        lagging = self.reach(container, node=3, consistency_level="Session")
        self.control("lag", 3, 200)
        for n in range(6):
            container.upsert_item({"id": "a", "pk": n, "n": n})
            token = header(container, "x-ms-session-token")
            self.assertEqual(lagging.read_item("a", n, session_token=token)["n"], n)

    def test_a_client_outlives_the_node_that_it_first_connected_to(self) -> None:
        self.sql("ALTER SYSTEM SET default_consistency_level = 'SESSION'")
        container = self.reach(self.create(), multiple_write_locations=True)
        for n in range(10):
            container.create_item({"id": str(n), "pk": n})
        self.control("kill", 1)
        try:
            for n in range(10):
                self.assertEqual(container.read_item(str(n), n)["pk"], n)
                container.create_item({"id": "after", "pk": n})
            self.assertEqual(query(container, "SELECT VALUE COUNT(1) FROM c"), [20])
            self.assertNotEqual(header(container, "x-ebb-served-by"), "1")
        finally:
            self.control("start", 1)
