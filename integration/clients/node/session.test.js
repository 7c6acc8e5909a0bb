// An Express application whose sessions Ebb expires, in place of the store's own timer.

import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";
import express from "express";
import storeFor from "express-mysql-session";
import session from "express-session";
import { connect, eventually, logins } from "./cluster.js";

const HOUR_MS = 3_600_000;

/** Serves a page that counts a session's visits, and returns a function that visits it. */
async function serve(t, store) {
  const application = express();
  application.use(session({ store, secret: "test", resave: false, saveUninitialized: false }));
  application.get("/", (request, response) => {
    request.session.cookie.maxAge = Number(request.query.lifetime);
    request.session.visits = (request.session.visits ?? 0) + 1;
    response.json({ id: request.sessionID, visits: request.session.visits });
  });
  const server = application.listen(0, "127.0.0.1");
  t.after(() => server.close());
  await once(server, "listening");
  return async (lifetimeMs, cookie = "") => {
    const url = `http://127.0.0.1:${server.address().port}/?lifetime=${lifetimeMs}`;
    const response = await fetch(url, { headers: { cookie } });
    return { ...(await response.json()), cookie: response.headers.get("set-cookie") };
  };
}

test("a TTL on the store's own table deletes the sessions that have expired", async (t) => {
  const store = new (storeFor(session))({ ...logins[0], clearExpired: false });
  t.after(() => store.close());
  await store.onReady();
  const admin = await connect(t, logins[1]);
  await admin.query("ALTER TABLE sessions TTL (FROM_UNIXTIME(expires) + INTERVAL 0 SECOND)");
  const stored = async () => {
    const [rows] = await admin.query("SELECT session_id FROM sessions ORDER BY expires");
    return rows.map((row) => row.session_id);
  };

  const visit = await serve(t, store);
  const [brief, lasting] = [await visit(1000), await visit(HOUR_MS)];
  assert.deepEqual(await stored(), [brief.id, lasting.id]);

  await admin.query("ALTER SYSTEM SET enable_kv_ttl = true, kv_ttl_job_interval = '1s'");
  await eventually(stored, [lasting.id]);
  assert.equal((await visit(HOUR_MS, lasting.cookie)).visits, 2);

  await store.touch(lasting.id, { cookie: { expires: new Date(Date.now() + 2 * HOUR_MS) } });
  assert.equal(await store.length(), 1);
  assert.equal((await store.all())[lasting.id].visits, 2);
  await store.destroy(lasting.id);
  assert.deepEqual(await stored(), []);
});
