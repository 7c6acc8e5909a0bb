"""`mariadb-dump` with its default options, from MariaDB into Ebb and from Ebb into Ebb."""

import subprocess
from datetime import date, datetime, timedelta
from decimal import Decimal

from pymysql.cursors import Cursor

from cluster import PORTS, SPARE_PORT, ClusterTest, cluster, login, rows, run
from mariadb_server import mariadb_server

ORDERS = """
CREATE TABLE orders (
  id BIGINT UNSIGNED NOT NULL AUTO_INCREMENT,
  customer VARCHAR(40) NOT NULL COMMENT 'as they spell it',
  code CHAR(4) COLLATE utf8mb4_bin DEFAULT 'n/a',
  state ENUM('new', 'it''s sent') NOT NULL DEFAULT 'new',
  total DECIMAL(12, 2) NOT NULL DEFAULT 0,
  weight DOUBLE,
  ratio FLOAT,
  paid BOOLEAN,
  flags BIT(10),
  note TEXT,
  receipt BLOB,
  extra LONGTEXT,
  due DATE,
  placed DATETIME(6),
  seen TIMESTAMP(3) NOT NULL DEFAULT CURRENT_TIMESTAMP(3) ON UPDATE CURRENT_TIMESTAMP(3),
  PRIMARY KEY (id),
  UNIQUE KEY by_code (code, id),
  KEY by_customer (customer(10), placed),
  CONSTRAINT not_negative CHECK (total >= 0)
) COMMENT 'one for each sale'
"""
NOTES = [None, "", 'it\'s "quoted" \\ `é` 过期 🌊', "a;\n-- b\r\n/* c */\t\0\x1a", "x" * 3000]
# Enough that a dump needs several INSERTs.
ORDER_COUNT = 2000


def order(number: int) -> tuple:
    placed = datetime(2024, 2, 29, 23, 59, 59, 999_999) + timedelta(days=number)
    return (
        *(number, f"Zoë {number % 7}", f"c{number % 100}", ["new", "it's sent"][number % 2]),
        *(Decimal(number) / 4, number / 7e20, number / 8, number % 2, number % 1024),
        *(NOTES[number % 5], bytes(range(number % 257)), f'{{"n": [{number}, "\\u00e9"]}}'),
        *(date(2024, 1, 1) if number % 3 else None, placed, placed.replace(microsecond=5000)),
    )


def fill(cursor: Cursor, options: str = "") -> None:
    cursor.execute(ORDERS + options)
    # A dump must keep the id 0, and the counter beyond the last row.
    cursor.execute("SET sql_mode = 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO'")
    orders = [order(number) for number in range(ORDER_COUNT + 1)]
    cursor.executemany(f"INSERT INTO orders VALUES ({', '.join(['%s'] * len(orders[0]))})", orders)
    cursor.execute(f"DELETE FROM orders WHERE id = {ORDER_COUNT}")
    cursor.execute("CREATE TABLE `no key` (`a``b` INT)")
    cursor.execute("INSERT INTO `no key` VALUES (1), (1), (NULL)")
    cursor.connection.commit()


class Dumps(ClusterTest):
    def dump(self, *arguments: str) -> bytes:
        ended = subprocess.run(["mariadb-dump", *arguments], capture_output=True, check=False)
        self.assertEqual((ended.returncode, ended.stderr), (0, b""))
        return ended.stdout

    def assert_same_rows(self, source: Cursor, copy: Cursor) -> None:
        for sql, count in [
            ("SELECT * FROM orders ORDER BY id", ORDER_COUNT),
            ("SELECT id FROM orders WHERE customer = 'ZOE 3' ORDER BY id", 286),
            ("SELECT * FROM `no key` ORDER BY 1", 3),
        ]:
            expected, found = rows(source, sql), rows(copy, sql)
            self.assertEqual((len(expected), len(found)), (count, count))
            for pair in zip(expected, found, strict=True):
                self.assertEqual(*pair)

    def assert_counts_on(self, copy: Cursor) -> None:
        copy.execute("INSERT INTO orders (customer) VALUES ('next')")
        self.assertGreater(copy.lastrowid, ORDER_COUNT)

    def test_a_dump_of_mariadb_loads(self) -> None:
        self.enterContext(mariadb_server(SPARE_PORT))
        source = self.cursor(SPARE_PORT, "root")
        source.execute("CREATE DATABASE shop")
        source.execute("USE shop")
        fill(source)
        run(["mariadb", *login()], self.dump(*login(SPARE_PORT, "root"), "--databases", "shop"))

        copy = self.cursor(PORTS[1], database="shop")
        self.assert_same_rows(source, copy)
        keys = """
            SELECT index_name, seq_in_index, column_name, non_unique, sub_part
            FROM information_schema.statistics WHERE table_schema = 'shop' ORDER BY 1, 2
        """
        self.assertEqual(rows(copy, keys), rows(source, keys))
        self.assert_counts_on(copy)

    def test_a_dump_of_ebb_loads_into_a_new_cluster_with_its_ttl(self) -> None:
        source = self.cursor()
        fill(source, "TTL (placed + INTERVAL 1 DAY) PARTITION BY KEY (id) PARTITIONS 3")
        dump = self.dump(*login(PORTS[2]), "test")
        self.enterContext(cluster(SPARE_PORT))
        run(["mariadb", *login(SPARE_PORT), "test"], dump)

        copy = self.cursor(SPARE_PORT)
        self.assert_same_rows(source, copy)
        [(_, definition)] = rows(copy, "SHOW CREATE TABLE orders")
        self.assertIn("TTL", definition)
        self.assertIn(definition.encode(), dump)
        self.assert_counts_on(copy)

        copy.execute("UPDATE orders SET placed = IF(id < 5, '2001-01-01', '2999-01-01')")
        copy.execute("ALTER SYSTEM SET enable_kv_ttl = true")
        copy.execute("ALTER SYSTEM TRIGGER TTL")
        left = "SELECT MIN(id), COUNT(*) FROM orders"
        self.eventually(lambda: rows(copy, left), [(5, ORDER_COUNT + 1 - 5)])
