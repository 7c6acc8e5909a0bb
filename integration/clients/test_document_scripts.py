"""Stored procedures, triggers and user-defined functions, through azure-cosmos."""

from concurrent.futures import ThreadPoolExecutor
from urllib.parse import unquote

from azure.cosmos import ContainerProxy

from account import AccountTest, fill, header, plain, query, send

IDS = "SELECT VALUE c.id FROM c ORDER BY c.id"
# Each run reads what no document says yet, so only a guard of the whole range can order them.
TAKE_A_SEAT = """function (seats) {
    const taken = "SELECT VALUE COUNT(1) FROM c WHERE c.seat >= 0";
    __.queryDocuments(__.getSelfLink(), taken, (_, [n]) => {
        if (n < seats) __.createDocument(__.getSelfLink(), {pk: 1, seat: n});
    });
}"""


class Scripts(AccountTest):
    def call(self, container: ContainerProxy, body: str, *arguments: object) -> object:
        container.scripts.create_stored_procedure({"id": "p", "body": body})
        try:
            return container.scripts.execute_stored_procedure(
                "p", partition_key=1, params=list(arguments), enable_script_logging=True
            )
        finally:
            self.headers = container.client_connection.last_response_headers
            container.scripts.delete_stored_procedure("p")

    def test_a_procedure_sees_its_own_writes_and_a_throw_undoes_them(self) -> None:
        container = self.create()
        fill(container, [{"id": name, "pk": 1, "n": 1} for name in "abc"] + [{"id": "z", "pk": 2}])
        body = """function (fails) {
            const own = __.getSelfLink(), link = (id) => `${__.getAltLink()}/docs/${id}`;
            __.deleteDocument(link("a"));
            __.readDocument(link("b"), (_, b) => {
                __.replaceDocument(b._self, {...b, n: 2}, {etag: b._etag});
                __.createDocument(__.getSelfLink(), {id: "d", pk: 1, n: 1});
                __.upsertDocument(__.getSelfLink(), {id: "b0", pk: 1, n: 1});
                const text = "SELECT VALUE c.id FROM c WHERE c.n = @n";
                const query = {query: text, parameters: [{name: "@n", value: 1}]};
                const turn = (seen, continuation) =>
                    __.queryDocuments(own, query, {pageSize: 2, continuation}, (_, ids, next) => {
                        if (next.continuation) return turn([...seen, ids], next.continuation);
                        if (fails) throw new Error("changed my mind");
                        console.log("saw %s", ids);
                        getContext().getResponse().setBody([...seen, ids]);
                    });
                turn([]);
            });
        }"""
        with self.refused(400, "changed my mind"):
            self.call(container, body, True)
        self.assertEqual(query(container, IDS), ["a", "b", "c", "z"])
        self.assertEqual(self.call(container, body, False), [["b0", "c"], ["d"]])
        self.assertEqual(unquote(self.headers["x-ms-documentdb-script-log-results"]), 'saw ["d"]')
        self.assertEqual(query(container, IDS), ["b", "b0", "c", "d", "z"])

    def test_procedures_on_every_node_are_serializable(self) -> None:
        for mode in "consistent", "lazy":
            container = self.create(mode, indexing_policy={"indexingMode": mode})
            container.scripts.create_stored_procedure({"id": "p", "body": TAKE_A_SEAT})
            nodes = [self.reach(container, node=1 + number % 3).scripts for number in range(6)]
            with ThreadPoolExecutor(len(nodes)) as pool:
                list(pool.map(lambda it: it.execute_stored_procedure("p", 1, [20]), nodes * 5))
            seats = sorted(it["seat"] for it in container.read_all_items())
            self.assertEqual(seats, list(range(20)))

    def test_a_script_reaches_nothing_outside_its_partition(self) -> None:
        container, other = self.create(), self.create("other")
        foreign = container.create_item({"id": "a", "pk": 2})["_self"]
        body = """function (foreign, other) {
            const seen = [], note = (error, result) => seen.push(error ? error.number : result);
            __.readDocument(foreign, note);
            __.createDocument(__.getSelfLink(), {id: "b", pk: 2}, note);
            __.createDocument(other, {id: "b", pk: 1}, note);
            __.queryDocuments(__.getSelfLink(), "SELECT * FROM c WHERE c.pk = 2", note);
            __.readDocuments(__.getSelfLink(), note);
            __.response.setBody(seen);
        }"""
        seen = self.call(container, body, foreign, other.container_link)
        self.assertEqual(seen, [404, 400, 400, [], []])

    def test_time_memory_and_stack_are_bounded(self) -> None:
        container = self.create()
        link = f"{container.container_link}/sprocs"
        for number, (code, status, cause) in enumerate(
            [
                ("for (;;) try { for (;;); } catch {}", 408, "out of time"),
                ("Array.prototype.reverse.call({length: 2 ** 53 - 1})", 408, "out of time"),
                ("const all = []; for (;;) all.push(new Uint8Array(1e6))", 400, "out of memory"),
                ("const down = () => 1 + down(); down()", 400, "call stack"),
            ]
        ):
            body = f"() => __.createDocument(__.getSelfLink(), {{pk: 1}}, () => {{ {code} }})"
            container.scripts.create_stored_procedure({"id": str(number), "body": body})
            # The first has its full five seconds.
            haste = {"x_ebb_timeout_ms": "2000"} if number == 1 else {}
            answer = send("POST", f"{link}/{number}", x_ms_documentdb_partitionkey="[1]", **haste)
            self.assertEqual(answer[0], status)
            self.assertIn(cause, answer[1]["message"])
        self.assertEqual(query(container, IDS), [])
        with self.refused(400, "SyntaxError"):
            container.scripts.create_stored_procedure({"id": "bad", "body": "function ("})

    def test_a_write_and_its_triggers_are_one_transaction(self) -> None:
        container = self.create()
        stamp = (
            "() => __.request.setBody({...__.request.getBody(), by: __.request.getOperationType()})"
        )
        audit = """function () {
            const {id, _etag} = getContext().getResponse().getBody();
            __.createDocument(__.getSelfLink(), {id: `log ${id}`, pk: 1, of: _etag});
        }"""
        for name, body, moment in ("stamp", stamp, "Pre"), ("audit", audit, "Post"):
            kind = {"triggerType": moment, "triggerOperation": "Create"}
            container.scripts.create_trigger({"id": name, "body": body, **kind})
        triggers = {"pre_trigger_include": "stamp", "post_trigger_include": "audit"}

        created = container.create_item({"id": "a", "pk": 1}, **triggers)
        self.assertEqual(plain(created), {"id": "a", "pk": 1, "by": "Create"})
        self.assertEqual(header(container, "x-ms-request-charge"), "12")
        self.assertEqual(container.read_item("log a", 1)["of"], created["_etag"])
        with self.refused(400, "another operation"):
            container.delete_item("a", 1, pre_trigger_include="stamp")
        container.delete_item("a", 1)
        with self.refused(400, "already exists"):
            container.create_item({"id": "a", "pk": 1}, **triggers)
        self.assertEqual(query(container, IDS), ["log a"])

    def test_a_query_calls_user_defined_functions(self) -> None:
        container = self.create()
        fill(container, [{"id": str(n), "pk": n, "n": n} for n in range(5)])
        body = "(n) => { if (n > 9) throw 'too large'; return n % 2 ? {twice: 2 * n} : undefined }"
        container.scripts.create_user_defined_function({"id": "odd", "body": body})
        text = "SELECT VALUE udf.odd(c.n).twice FROM c ORDER BY c.n"
        self.assertEqual(query(container, text), [2, 6])
        with self.refused(400, "too large"):
            query(container, "SELECT VALUE udf.odd(c.n + 9) FROM c")
        with self.refused(400, "'even' does not exist"):
            query(container, "SELECT VALUE udf.even(c.n) FROM c")
