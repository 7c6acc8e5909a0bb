"""PyMySQL with its default settings, which include autocommit off."""

from datetime import datetime

import pymysql
from pymysql.constants import CLIENT

from cluster import PORTS, ClusterTest, rows


class PyMySQL(ClusterTest):
    def test_values_come_back_as_they_went_in_from_every_node(self) -> None:
        written = (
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
        self.assertEqual(
            writer.executemany("INSERT INTO kinds VALUES (%s, %s, %s, %s)", written), 3
        )
        writer.connection.commit()
        for port in PORTS:
            reader = self.cursor(port)
            reader.execute("SELECT * FROM kinds ORDER BY id")
            self.assertEqual(reader.fetchall(), written)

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

    def test_several_statements_give_a_result_each(self) -> None:
        cursor = self.cursor(client_flag=CLIENT.MULTI_STATEMENTS)
        self.assertEqual(rows(cursor, "SELECT ';'; DROP TABLE IF EXISTS absent; SELEKT"), [(";",)])
        self.assertTrue(cursor.nextset())
        self.assertEqual(cursor.warning_count, 1)
        self.assertRaises(pymysql.ProgrammingError, cursor.nextset)
        cursor.connection.ping(reconnect=False)

    def test_a_connection_is_listed_and_killed_from_another_node(self) -> None:
        victim, killer = self.cursor(PORTS[1]), self.cursor(PORTS[2])
        number = victim.connection.thread_id()

        def is_listed() -> bool:
            return number in [process[0] for process in rows(killer, "SHOW PROCESSLIST")]

        self.assertTrue(is_listed())
        killer.execute(f"KILL {number}")
        self.eventually(is_listed, False)
        self.assertRaises(pymysql.OperationalError, victim.execute, "SELECT 1")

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
