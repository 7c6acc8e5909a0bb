// A fixed-window rate limiter that any number of application servers can share, on mysql2.

import { randomUUID } from "node:crypto";
import { setTimeout } from "node:timers/promises";
import mysql from "mysql2/promise";

const pool = mysql.createPool({
  host: "127.0.0.1",
  port: Number(process.env.SQL_PORT ?? 2881),
  user: "root@test",
  database: "test",
});

// A row is one client's current window. With TTL_HIDE it is absent from the moment that the window
// ends, and a TTL task deletes it later if the client does not come back.
await pool.query(`
  CREATE TABLE IF NOT EXISTS rate_limits (
    client VARBINARY(255) PRIMARY KEY,
    hits   BIGINT NOT NULL,
    ends   TIMESTAMP(6) NOT NULL
  ) TTL (ends + INTERVAL 0 SECOND) TTL_HIDE = 'ON' PARTITION BY KEY (client) PARTITIONS 6`);

/**
 * Counts a request, and says whether it is within the client's limit.
 * @param {string} client
 * @param {{ limit: number, windowSeconds: number }} rule
 * @returns {Promise<boolean>}
 */
async function allow(client, { limit, windowSeconds }) {
  // One atomic statement opens a window or counts in it, so no two requests get the same number.
  const [result] = await pool.execute(
    `INSERT INTO rate_limits VALUES (?, 1, NOW(6) + INTERVAL ? SECOND)
     ON DUPLICATE KEY UPDATE hits = LAST_INSERT_ID(hits + 1)`,
    [client, windowSeconds],
  );
  // LAST_INSERT_ID(n) sends n back with the reply. A new row sends 0.
  const hits = result.insertId || 1;
  return hits <= limit;
}

const [crowd, perHour] = [randomUUID(), { limit: 10, windowSeconds: 3600 }];
const verdicts = await Promise.all(Array.from({ length: 100 }, () => allow(crowd, perHour)));
console.log(`100 requests at once, limit 10 an hour: ${verdicts.filter(Boolean).length} allowed`);

const [eager, perSecond] = [randomUUID(), { limit: 3, windowSeconds: 1 }];
let allowed = 0;
while (await allow(eager, perSecond)) allowed += 1;
console.log(`One after another, limit 3 a second: refused after ${allowed}`);

await setTimeout(1500);
console.log(`In the next window: ${(await allow(eager, perSecond)) ? "allowed" : "refused"}`);

await pool.end();
