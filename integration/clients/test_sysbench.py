"""sysbench's `oltp_read_write`, through all three nodes."""

import re

from cluster import PORTS, ClusterTest, rows, run

TABLE_ROWS = 1000
TRANSACTIONS = 200


def sysbench(*words: str) -> str:
    options = [
        "--mysql-host=127.0.0.1",
        f"--mysql-port={','.join(map(str, PORTS))}",
        "--mysql-user=root@test",
        "--mysql-db=test",
        # Two threads may delete one row and then both insert it, since nothing is isolated.
        "--mysql-ignore-errors=1062",
        f"--table-size={TABLE_ROWS}",
        "--rand-seed=1",
    ]
    return run(["sysbench", "oltp_read_write", *options, *words]).decode()


class Sysbench(ClusterTest):
    def test_it_runs_with_prepared_statements_and_without(self) -> None:
        sysbench("prepare")
        for mode in ["auto", "disable"]:
            load = ["--threads=4", "--time=0", f"--events={TRANSACTIONS}", f"--db-ps-mode={mode}"]
            report = sysbench(*load, "run")
            self.assertEqual(re.findall(r"transactions: +(\d+)", report), [str(TRANSACTIONS)])

        cursor = self.cursor()
        for hint in ["IGNORE INDEX (k_1)", "FORCE INDEX (k_1)"]:
            counted = rows(cursor, f"SELECT COUNT(*), MAX(id) FROM sbtest1 {hint} WHERE k >= 0")
            self.assertEqual(counted, [(TABLE_ROWS, TABLE_ROWS)])
        self.assertEqual(rows(cursor, "CHECK TABLE sbtest1")[-1][2:], ("status", "OK"))
        sysbench("cleanup")
        self.assertEqual(rows(cursor, "SHOW TABLES"), [])
