"""`/metrics` against what the cluster was made to do, and the example alerts."""

from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

from pymysql import IntegrityError

from account import HTTP_PORTS
from cluster import PATIENCE_SECONDS, ClusterTest, rows, run

ALERT_TESTS = Path(__file__).parents[2] / "deploy" / "alerts.test.yml"
OVERDUE = 'ebb_ttl_overdue_seconds{tenant="1002"}'
STALLED = 'ebb_ttl_task_stalled_seconds{tenant="1002"}'
DAY = 86_400


def metrics(node: int = 1) -> bytes:
    with closing(HTTPConnection("127.0.0.1", HTTP_PORTS[node - 1], PATIENCE_SECONDS)) as connection:
        connection.request("GET", "/metrics")
        return connection.getresponse().read()


def scrape(node: int = 1) -> dict[str, float]:
    lines = metrics(node).decode().splitlines()
    pairs = (line.rsplit(" ", 1) for line in lines if not line.startswith("#"))
    return {series: float(value) for series, value in pairs}


def everywhere(series: str) -> list[float]:
    return [scrape(node)[series] for node in (1, 2, 3)]


def state(name: str) -> float:
    return scrape()[f'ebb_ttl_task_state{{tenant="1002",state="{name}"}}']


class Metrics(ClusterTest):
    def test_prometheus_takes_the_text_and_the_alerts(self) -> None:
        run(["promtool", "check", "metrics"], metrics())
        run(["promtool", "test", "rules", str(ALERT_TESTS)])

    def test_requests_are_counted_and_nothing_is_named(self) -> None:
        cursor = self.cursor()
        cursor.execute("CREATE TABLE secrets (k INT PRIMARY KEY)")
        before = scrape()
        cursor.execute("INSERT INTO secrets VALUES (1)")
        self.assertRaises(IntegrityError, cursor.execute, "INSERT INTO secrets VALUES (1)")
        for level in ("STRONG", "SESSION", "SESSION"):
            cursor.execute(f"SELECT /*+ READ_CONSISTENCY({level}) */ * FROM secrets WHERE k = 1")
        after = scrape()
        expected = {
            "ebb_write_seconds_count": 2,
            'ebb_errors_total{kind="refused"}': 1,
            'ebb_read_seconds_count{level="STRONG"}': 1,
            'ebb_read_seconds_count{level="SESSION"}': 2,
            'ebb_read_seconds_count{level="EVENTUAL"}': 0,
        }
        self.assertEqual({it: after[it] - before[it] for it in expected}, expected)
        self.assertNotRegex(str(after), "secrets|test|root")
        self.eventually(lambda: scrape()['ebb_connections{port="sql"}'], 1)

    def test_overdue_rows_show_until_they_are_refreshed_or_deleted(self) -> None:
        cursor = self.cursor()
        cursor.execute(
            "CREATE TABLE t (k INT PRIMARY KEY, at TIMESTAMP) PARTITION BY KEY (k) PARTITIONS 3"
        )
        values = (f"({k}, NOW() - INTERVAL {4 if k else 9} DAY)" for k in range(2000))
        cursor.execute(f"INSERT INTO t VALUES {','.join(values)}")
        # The tablets then know nothing of their rows' expiries, and have to be read.
        cursor.execute("ALTER TABLE t TTL (at + INTERVAL 1 DAY)")
        self.eventually(lambda: max(everywhere(OVERDUE)) // DAY, 8)
        cursor.execute("UPDATE t SET at = NOW() WHERE k = 0")
        self.eventually(lambda: max(everywhere(OVERDUE)) // DAY, 3)

        cursor.execute("ALTER SYSTEM SET enable_kv_ttl = true, kv_ttl_delete_rate_limit = 10")
        cursor.execute("ALTER SYSTEM TRIGGER TTL")
        self.eventually(lambda: sum(everywhere("ebb_ttl_deleted_rows_total")) > 0, True)
        cursor.execute("ALTER SYSTEM SUSPEND TTL")
        self.assertEqual((state("suspended"), state("running")), (1, 0))
        cursor.execute("ALTER SYSTEM SET kv_ttl_delete_rate_limit = 0")
        cursor.execute("ALTER SYSTEM RESUME TTL")
        self.eventually(lambda: state("idle"), 1)
        self.assertEqual(rows(cursor, "SELECT k FROM t"), [(0,)])
        self.assertEqual(sum(everywhere("ebb_ttl_deleted_rows_total")), 1999)
        self.eventually(lambda: everywhere(OVERDUE), [0, 0, 0])
        cursor.execute("INSERT INTO t VALUES (1, NOW() - INTERVAL 6 DAY)")
        self.eventually(lambda: max(everywhere(OVERDUE)) // DAY, 5)


class Trouble(ClusterTest):
    def test_a_lost_majority_stalls_a_task_unless_it_is_suspended(self) -> None:
        self.cursor(user="root@sys", database=None).execute("CREATE TENANT resting")
        for tenant in ("test", "resting"):
            cursor = self.cursor(user=f"root@{tenant}")
            cursor.execute(
                "CREATE TABLE t (k INT PRIMARY KEY, at TIMESTAMP) TTL (at + INTERVAL 1 DAY)"
            )
            cursor.executemany(
                "INSERT INTO t VALUES (%s, %s)", [(k, "2001-01-01") for k in range(999)]
            )
            cursor.execute("ALTER SYSTEM SET enable_kv_ttl = true, kv_ttl_delete_rate_limit = 1")
            cursor.execute("ALTER SYSTEM TRIGGER TTL")
        cursor.execute("ALTER SYSTEM SUSPEND TTL")
        names = ("nodes_reachable", "tablets_short_of_replicas", "tablets_without_majority")

        def health() -> list[float]:
            figures = scrape()
            return [figures[f"ebb_{name}"] for name in names]

        self.eventually(health, [3, 0, 0])
        self.control("kill", 3)
        self.eventually(health, [2, 3, 0])
        self.control("kill", 2)
        self.eventually(health, [1, 3, 3])
        self.eventually(lambda: scrape()[STALLED] >= 2, True)
        self.assertEqual(scrape()[STALLED.replace("1002", "1003")], 0)
