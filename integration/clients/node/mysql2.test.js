// mysql2's prepared statements, which send every number as a double.

import assert from "node:assert/strict";
import { test } from "node:test";
import mysql from "mysql2/promise";
import { connect, logins } from "./cluster.js";

test("values come back as they went in, prepared or not, from every node", async (t) => {
  const options = { timezone: "Z", supportBigNumbers: true };
  const writer = await connect(t, options);
  await writer.execute(`CREATE TABLE kinds (
    id INT PRIMARY KEY, big BIGINT UNSIGNED, price DECIMAL(8, 2), weight DOUBLE, flag BOOLEAN,
    words TEXT, data BLOB, doc JSON, day DATE, at DATETIME(3), seen TIMESTAMP(3) NULL
  ) PARTITION BY KEY (id) PARTITIONS 3`);
  const full = {
    id: -1,
    big: "18446744073709551615",
    price: "-12.30",
    weight: 0.1,
    flag: 1,
    words: `it's \\ "过期" 🌊\n`,
    data: Buffer.from([0, 39, 92, 255]),
    doc: { sizes: [1, null, "é"] },
    day: new Date("2024-02-29T00:00:00Z"),
    at: new Date("2024-02-29T23:59:59.999Z"),
    seen: new Date("2040-01-01T00:00:00.001Z"),
  };
  const empty = { ...Object.fromEntries(Object.keys(full).map((name) => [name, null])), id: 2 };
  for (const values of [full, empty].map(Object.values)) {
    await writer.execute(`INSERT INTO kinds VALUES (${values.map(() => "?")})`, values);
  }

  const select = "SELECT * FROM kinds WHERE id > ? ORDER BY id LIMIT ?";
  for (const login of logins) {
    const reader = await connect(t, { ...login, ...options });
    assert.deepEqual((await reader.execute(select, [-5, "10"]))[0], [full, empty]);
    assert.deepEqual((await reader.query(select, [-5, 10]))[0], [full, empty]);
  }
});

test("a write reports its id, its counts and its error", async (t) => {
  const connection = await connect(t);
  await connection.execute("CREATE TABLE tags (id SERIAL, name VARCHAR(9) UNIQUE, uses INT)");
  const insert = await connection.prepare("INSERT INTO tags (name, uses) VALUES (?, ?)");
  for (const [index, name] of ["a", "b"].entries()) {
    const [inserted] = await insert.execute([name, index]);
    assert.deepEqual([inserted.insertId, inserted.affectedRows], [index + 1, 1]);
  }
  await assert.rejects(insert.execute(["A", 0]), { code: "ER_DUP_ENTRY", sqlState: "23000" });
  await insert.close();

  const [updated] = await connection.execute("UPDATE tags SET uses = ?", [1]);
  assert.deepEqual([updated.affectedRows, updated.changedRows], [2, 1]);
  const [deleted] = await connection.execute("DELETE FROM tags WHERE id = ?", [2]);
  assert.equal(deleted.affectedRows, 1);
});

test("a prepared statement follows a change of its table", async (t) => {
  const connection = await connect(t);
  await connection.query("CREATE TABLE grows (a INT PRIMARY KEY)");
  await connection.query("INSERT INTO grows VALUES (1)");
  const read = async () => (await connection.execute("SELECT * FROM grows WHERE a = ?", [1]))[0];
  assert.deepEqual(await read(), [{ a: 1 }]);
  await connection.query("ALTER TABLE grows ADD b CHAR(3) DEFAULT 'new' FIRST");
  assert.deepEqual(await read(), [{ b: "new", a: 1 }]);
});

test("a pool's connections lose no increment", async (t) => {
  const pool = mysql.createPool({ ...logins[1], connectionLimit: 5 });
  t.after(() => pool.end());
  await pool.query("CREATE TABLE hits (page INT PRIMARY KEY, n INT)");
  const hit = "INSERT INTO hits VALUES (?, 1) ON DUPLICATE KEY UPDATE n = n + 1";
  await Promise.all(Array.from({ length: 50 }, () => pool.execute(hit, [7])));
  assert.deepEqual((await pool.execute("SELECT * FROM hits"))[0], [{ page: 7, n: 50 }]);
});
