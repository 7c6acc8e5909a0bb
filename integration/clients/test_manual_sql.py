"""Every `sql` block of the manual runs. Each page has a new cluster and one connection to it.

A statement ends with the line that holds its `;`, and must succeed. If a comment there ends in
`until COMPLETED` or `then COMPLETED`, it is repeated until its last row has that cell.

A string with `…` in it stands for the cell that the statement before it returned.
"""

import re
import tempfile
from contextlib import ExitStack, chdir
from dataclasses import dataclass, field
from pathlib import Path

import pymysql
from pymysql.cursors import Cursor

from cluster import SPARE_PORT, ClusterTest, cluster, rows

ROOT = Path(__file__).resolve().parents[2]
FENCE = re.compile(r"^[ >]*(?:```|~~~)+(.*)\n?", re.MULTILINE)
# A block in a language that is not listed fails the test, so that none is skipped by mistake.
NOT_SQL = {"go", "ini", "java", "js", "json", "python", "rust", "sh", "text", "toml", "yaml"}
STATEMENT = re.compile(r"\s*(\S.*?)(?:; *(?:--([^\n]*))?$|\Z)", re.DOTALL | re.MULTILINE)


@dataclass
class Given:
    """What a page takes its reader to have already."""

    user: str = "root@test"
    sql: str = ""
    files: dict[str, bytes] = field(default_factory=dict)


GIVEN = {
    "docs/backup.md": Given(user="root@sys", sql="CREATE TENANT shop;"),
    "docs/consistency.md": Given(sql="CREATE TABLE sessions (id INT PRIMARY KEY);"),
    "docs/import.md": Given(
        sql="CREATE TABLE events (id INT PRIMARY KEY, at TIMESTAMP, name TEXT);",
        files={"events.csv": b'id,at,name\n1,1700000000,"caf\xe9, open"\n'},
    ),
    "docs/monitoring.md": Given(user="root@sys"),
    "docs/queries.md": Given(
        sql="CREATE TABLE events (id INT PRIMARY KEY, kind INT, app INT, at TIMESTAMP,"
        " KEY by_time (at)) PARTITION BY KEY (id) PARTITIONS 3;"
    ),
}


def sql_blocks(page: str) -> list[str]:
    parts = FENCE.split(page)[1:]
    if len(parts) % 4:
        raise ValueError("a block is not closed")
    languages, blocks = parts[0::4], parts[1::4]
    if unknown := set(languages) - NOT_SQL - {"sql"}:
        raise ValueError(f"blocks have the unknown languages {unknown}")
    return [block for language, block in zip(languages, blocks, strict=True) if language == "sql"]


def pages() -> list[str]:
    patterns = ("*.md", "docs/**/*.md", "examples/*.md")
    return sorted(str(path.relative_to(ROOT)) for it in patterns for path in ROOT.glob(it))


class ManualSql(ClusterTest):
    def run_block(self, cursor: Cursor, block: str) -> None:
        result = []
        for statement, comment in STATEMENT.findall(block):
            if result:
                statement = re.sub("'[^']*…'", f"'{result[0][0]}'", statement)
            try:
                result = self.run_statement(cursor, statement, comment)
            except (AssertionError, pymysql.MySQLError) as error:
                raise AssertionError(f"{statement}\n{error}") from None

    def run_statement(self, cursor: Cursor, statement: str, comment: str) -> list[tuple]:
        if awaited := re.search(r"\b(?:until|then) ([A-Z_]+) *$", comment):
            self.eventually(
                lambda: any(awaited[1] in row for row in rows(cursor, statement)[-1:]), True
            )
        return rows(cursor, statement)

    def run_page(self, blocks: list[str], given: Given) -> None:
        with ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            stack.enter_context(cluster(SPARE_PORT))
            stack.enter_context(chdir(folder))
            for name, content in given.files.items():
                (folder / name).write_bytes(content)
            database = None if given.user.endswith("@sys") else "test"
            cursor = self.cursor(SPARE_PORT, given.user, database=database, local_infile=True)
            for block in [given.sql, *blocks]:
                self.run_block(cursor, block.replace("file:///", f"{folder.as_uri()}/"))

    def test_every_page_runs(self) -> None:
        tried = set()
        for page in pages():
            with self.subTest(page):
                if blocks := sql_blocks((ROOT / page).read_text(encoding="utf-8")):
                    tried.add(page)
                    self.run_page(blocks, GIVEN.get(page, Given()))
        self.assertLessEqual({"README.md", *GIVEN}, tried, "a page has lost its blocks")

    def test_any_statement_of_a_block_fails_it(self) -> None:
        cursor = self.cursor()
        self.run_block(cursor, "SELECT ';';  -- fine\nSELECT\n  1;\n")
        for block in [
            "SELECT 1;\nSELECT * FROM absent;\n",
            "SELECT 1;  -- fine\nSELECT * FROM absent\n",
            "SELECT 1; SELECT * FROM absent;\n",
        ]:
            with self.subTest(block), self.assertRaises(AssertionError):
                self.run_block(cursor, block)

    def test_no_block_goes_unseen(self) -> None:
        page = "```sh\nls\n```\n- Then:\n  ~~~sql\n  SELECT 1;\n  ~~~"
        self.assertEqual(sql_blocks(page), ["  SELECT 1;\n"])
        for page in ["```\nSELECT 1;\n```\n", "```MySQL\nSELECT 1;\n```\n", "```sql\nSELECT 1;\n"]:
            with self.subTest(page), self.assertRaises(ValueError):
                sql_blocks(page)
