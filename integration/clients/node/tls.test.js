// Node's own verifier, which test_tls.py has given the cluster's CA.

import assert from "node:assert/strict";
import { test } from "node:test";
import { CosmosClient } from "@azure/cosmos";
import { connect, logins } from "./cluster.js";

test("mysql2 connects over verified TLS", async (t) => {
  const ssl = { rejectUnauthorized: true, verifyIdentity: true };
  const connection = await connect(t, { host: "localhost", ssl });
  const [rows] = await connection.query("SELECT 7 AS n");
  assert.equal(rows[0].n, 7);
});

test("the document SDK connects over HTTPS", async (t) => {
  const endpoint = `https://127.0.0.1:${logins[0].port + 2}`;
  const client = new CosmosClient({ endpoint, key: process.env.DOCUMENT_KEY });
  t.after(() => client.dispose());
  const { database } = await client.databases.create({ id: "from_node" });
  assert.equal((await database.read()).resource.id, "from_node");
});
