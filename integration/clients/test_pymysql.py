"""PyMySQL with its default settings, which include autocommit off."""

from datetime import datetime

import pymysql
from pymysql.cursors import Cursor

from cluster import PORTS, ClusterTest


class PyMySQL(ClusterTest):
    def cursor(self, port: int = PORTS[0], user: str = "root@test") -> Cursor:
        connection = pymysql.connect(host="127.0.0.1", port=port, user=user, database="test")
        return self.enterContext(connection).cursor()

    def test_values_come_back_as_they_went_in_from_every_node(self) -> None:
        rows = (
            (
                -(2**63),
                'it\'s \\ "过期" 🌊\n',
                bytes(range(256)),
                datetime(2024, 2, 29, 23, 59, 59),
            ),
            (0, "", b"", datetime(1000, 1, 1)),
            (2**63 - 1, None, None, None),
        )
        writer = self.cursor()
        writer.execute(
            "CREATE TABLE kinds (id BIGINT PRIMARY KEY, words VARCHAR(40), data VARBINARY(256),"
            " at DATETIME) PARTITION BY KEY(id) PARTITIONS 3"
        )
        self.assertEqual(writer.executemany("INSERT INTO kinds VALUES (%s, %s, %s, %s)", rows), 3)
        writer.connection.commit()
        for port in PORTS:
            reader = self.cursor(port)
            reader.execute("SELECT * FROM kinds ORDER BY id")
            self.assertEqual(reader.fetchall(), rows)

    def test_errors_carry_their_numbers_and_leave_the_connection_usable(self) -> None:
        cursor = self.cursor()
        cursor.execute("CREATE TABLE once (name VARCHAR(10) PRIMARY KEY)")
        cursor.execute("INSERT INTO once VALUES ('a')")
        for statement, number in [
            ("INSERT INTO once VALUES ('A')", 1062),
            ("SELECT * FROM absent", 1146),
            ("SELEKT 1", 1064),
            ("CREATE TABLE bad (a INT PRIMARY KEY) TTL (b + INTERVAL 1 DAY)", 10502),
        ]:
            with self.subTest(statement), self.assertRaises(pymysql.MySQLError) as raised:
                cursor.execute(statement)
            self.assertEqual(raised.exception.args[0], number)
        self.assertEqual(cursor.execute("SELECT * FROM once"), 1)

    def test_an_unknown_user_is_turned_away(self) -> None:
        with self.assertRaises(pymysql.OperationalError) as raised:
            self.cursor(user="nobody@test")
        self.assertEqual(raised.exception.args[0], 1045)

    def test_a_task_deletes_only_what_has_expired(self) -> None:
        cursor = self.cursor()
        cursor.execute(
            "CREATE TABLE sessions (id INT PRIMARY KEY, seen TIMESTAMP NULL)"
            " TTL (seen + INTERVAL 1 HOUR)"
        )
        cursor.execute("INSERT INTO sessions VALUES (1, '2001-01-01'), (2, NOW()), (3, NULL)")
        cursor.execute("ALTER SYSTEM SET enable_kv_ttl = true")
        cursor.execute("ALTER SYSTEM TRIGGER TTL")
        self.eventually(lambda: cursor.execute("SELECT id FROM sessions ORDER BY id"), 2)
        self.assertEqual(cursor.fetchall(), ((2,), (3,)))
