"""The stock `mariadb` client: the example from OceanBase's TTL manual, and its commands."""

from cluster import ClusterTest, login, run

CLIENT = ["mariadb", *login(), "test"]

CREATE_AND_INSERT = """
create table ttl_table(a varchar(1024) primary key,
  b varchar(1024),
  c timestamp)
  TTL(c + INTERVAL 10 SECOND) partition by key(a) partitions 3;
insert into ttl_table values("k1", "hello obkv", now());
insert into ttl_table values("k2", "hello obkv", now());
insert into ttl_table values("k3", "hello obkv", now());
"""
TRIGGER = """
ALTER SYSTEM SET enable_kv_ttl= true;
ALTER SYSTEM TRIGGER TTL;
"""
TASKS = "SELECT * FROM OCEANBASE.DBA_OB_KV_TTL_TASKS;"
HISTORY = "SELECT * FROM OCEANBASE.DBA_OB_KV_TTL_TASK_HISTORY;"
ROWS = "SELECT * FROM ttl_table;"

TABLETS = [
    "ttl_table 1 USER FINISHED 2 0 2 OB_SUCCESS",
    "ttl_table 1 USER FINISHED 1 0 1 OB_SUCCESS",
    "ttl_table 1 USER FINISHED 0 0 0 OB_SUCCESS",
]


def type_in(script: str) -> list[dict[str, str]]:
    """The rows that the client prints, by column name."""
    printed = run(CLIENT, script.encode()).decode()
    lines = [line.split("\t") for line in printed.splitlines()]
    return [dict(zip(lines[0], line, strict=True)) for line in lines[1:]]


def tasks(view: str) -> list[str]:
    """A view's rows in the manual's order, less the ids and times that differ between runs."""
    varying = ("TABLE_ID", "TABLET_ID", "START_TIME", "END_TIME")
    rows = sorted(type_in(view), key=lambda row: -int(row["TABLET_ID"]))
    return [" ".join(cell for name, cell in row.items() if name not in varying) for row in rows]


class Example(ClusterTest):
    def test_the_example_gives_the_manuals_results(self) -> None:
        type_in(CREATE_AND_INSERT)
        expired = "SELECT a FROM ttl_table WHERE c + INTERVAL 11 SECOND <= NOW();"
        self.eventually(lambda: len(type_in(expired)), 3)

        type_in(TRIGGER)
        tenant = "NULL 1 USER {} 0 0 0 OB_SUCCESS"
        self.eventually(lambda: tasks(TASKS), [*TABLETS, tenant.format("RS_TRIGGERING")])
        self.eventually(lambda: tasks(HISTORY), [*TABLETS, tenant.format("FINISHED")])
        self.assertEqual(type_in(TASKS), [])
        self.assertEqual(type_in(ROWS), [])


class Commands(ClusterTest):
    def test_the_client_and_its_companions_get_what_they_ask_for(self) -> None:
        type_in("CREATE TABLE notes (id INT PRIMARY KEY, words TEXT, KEY by_words (words(9)));")
        script = b"status\nuse oceanbase\nwarnings\nDROP TABLE IF EXISTS test.absent;"
        for command, printed in [
            (CLIENT, r"(?s)Current database:\s+test\n.*Uptime:.*Note \(Code 1051\)"),
            (["mariadb-admin", *login(), "ping", "status", "processlist"], r"(?s)alive.*Query"),
            (["mariadb-show", *login(), "--keys", "test", "notes"], r"(?s)\| text .*by_words"),
            (["mariadb-check", *login(), "test"], r"test\.notes +OK"),
        ]:
            with self.subTest(command[0]):
                self.assertRegex(run(command, script).decode(), printed)
