// The cluster that test_node.py has started. Its SQL ports are the script's arguments.

import assert from "node:assert/strict";
import { setTimeout } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import mysql from "mysql2/promise";

const PATIENCE_MS = 60_000;

export const logins = process.argv
  .slice(2)
  .map((port) => ({ host: "127.0.0.1", port: Number(port), user: "root@test", database: "test" }));

/** A connection that lasts as long as the test. */
export async function connect(t, options = {}) {
  const connection = await mysql.createConnection({ ...logins[0], ...options });
  t.after(() => connection.end());
  return connection;
}

export async function eventually(observe, expected) {
  const deadline = performance.now() + PATIENCE_MS;
  let seen = await observe();
  while (!isDeepStrictEqual(seen, expected) && performance.now() < deadline) {
    await setTimeout(50);
    seen = await observe();
  }
  assert.deepEqual(seen, expected);
}
