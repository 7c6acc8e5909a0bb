// Microsoft's Node SDK. test_node.py gives it the key, and the command that controls the cluster.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createConnection, createServer } from "node:net";
import { test } from "node:test";
import { CosmosClient } from "@azure/cosmos";
import { connect, eventually, logins } from "./cluster.js";

const { key, command } = JSON.parse(process.env.ACCOUNT);
const IDS = "SELECT VALUE c.id FROM c ORDER BY c.id";
const LEVEL = "x-ms-consistency-level";

const port = (node) => logins[node - 1].port + 2;
const url = (port) => `http://127.0.0.1:${port}`;

function client(t, node = 1, options = { key }) {
  const made = new CosmosClient({ endpoint: url(port(node)), ...options });
  t.after(() => made.dispose());
  return made;
}

async function create(t, definition = {}) {
  const { database } = await client(t).databases.createIfNotExists({ id: "node" });
  const named = { id: randomUUID(), partitionKey: "/pk", ...definition };
  return (await database.containers.create(named)).container;
}

/** The same container through a new client. */
function reach(t, container, node, options) {
  return client(t, node, options).database("node").container(container.id);
}

async function all(container, query, options) {
  return (await container.items.query(query, options).fetchAll()).resources;
}

async function fill(container, count) {
  const create = (_, n) => ({
    operationType: "Create",
    resourceBody: { id: `${n}`, pk: n % 5, n },
    partitionKey: n % 5,
  });
  const results = await container.items.executeBulkOperations(
    Array.from({ length: count }, create),
  );
  assert.deepEqual(new Set(results.map((it) => it.response?.statusCode)), new Set([201]));
}

function control(...words) {
  execFileSync(command[0], [...command.slice(1), ...words]);
}

/** The endpoint of a TCP balancer, which passes each connection to the node that `choose` gives. */
async function balancer(t, choose) {
  const server = createServer((near) => {
    const far = createConnection(port(choose()), "127.0.0.1");
    near.on("error", () => far.destroy()).pipe(far);
    far.on("error", () => near.destroy()).pipe(near);
    t.after(() => {
      near.destroy();
      far.destroy();
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close());
  return url(server.address().port);
}

test("the account lists its nodes, and a resource is on each of them at once", async (t) => {
  const { resource: account } = await client(t, 2).getDatabaseAccount();
  assert.deepEqual(
    account.writableLocations.map((it) => it.databaseAccountEndpoint),
    [2, 1, 3].map((node) => `${url(port(node))}/`),
  );
  const { database } = await client(t).databases.create({ id: "listed" });
  await database.containers.create({ id: "c", partitionKey: "/pk" });
  const elsewhere = client(t, 3, { key, consistencyLevel: "Eventual" }).database("listed");
  const { resources } = await elsewhere.containers.query(IDS).fetchAll();
  assert.deepEqual(resources, ["c"]);
  await database.delete();
  await assert.rejects(elsewhere.read(), { code: 404 });
});

test("a wrong key, bad documents and unsupported features are refused", async (t) => {
  const container = await create(t);
  const wrong = client(t, 1, { key: Buffer.from("some other key").toString("base64") });
  await assert.rejects(wrong.databases.readAll().fetchAll(), { code: 401 });
  const deep = JSON.parse(`${"[".repeat(200)}${"]".repeat(200)}`);
  await assert.rejects(container.items.create({ pk: 1, deep }), { code: 400, message: /deeper/ });
  await assert.rejects(container.items.create({ pk: 1, pad: "x".repeat(3 << 20) }), { code: 413 });
  await assert.rejects(container.items.create({ pk: 1, half: "\ud800" }), {
    code: 400,
    message: /not valid JSON/,
  });
  await assert.rejects(all(container, "SELECT ST_AREA(c.a) FROM c"), { message: /spatial/ });
});

test("a document from its creation to its deletion", async (t) => {
  const container = await create(t);
  const { item, resource, etag } = await container.items.create({ id: "é 1", pk: "ü", n: 1 });
  assert.deepEqual((await reach(t, container, 3).item("é 1", "ü").read()).resource, resource);
  await assert.rejects(container.items.create(resource), { code: 409 });

  const unchanged = { accessCondition: { type: "IfMatch", condition: etag } };
  assert.equal((await item.replace({ ...resource, n: 2 }, unchanged)).resource.n, 2);
  await assert.rejects(item.delete(unchanged), { code: 412 });
  const operations = [{ op: "incr", path: "/n", value: 5 }];
  assert.equal((await item.patch(operations)).resource.n, 7);
  await assert.rejects(item.patch({ operations, condition: "from c where c.n < 7" }), {
    code: 412,
  });
  assert.equal((await container.items.upsert(resource)).statusCode, 200);
  await item.delete();
  assert.equal((await item.read()).statusCode, 404);
  await container.delete();
  await assert.rejects(container.read(), { code: 404 });
});

test("a batch is all or nothing, and a bulk is neither", async (t) => {
  const container = await create(t);
  const creates = (...ids) =>
    ids.map((id) => ({ operationType: "Create", resourceBody: { id, pk: 1 } }));
  const statuses = (results) => results.map((it) => it.statusCode);
  const batch = async (...ids) =>
    statuses((await container.items.batch(creates(...ids), 1)).result);
  assert.deepEqual(await batch("a", "b", "a"), [424, 424, 409]);
  assert.deepEqual(await batch("a", "b"), [201, 201]);
  assert.deepEqual(statuses(await container.items.bulk(creates("c", "a", "d"))), [201, 409, 201]);
  assert.deepEqual(await all(container, IDS), ["a", "b", "c", "d"]);
});

test("queries have parameters and pages, within and across partitions", async (t) => {
  const container = await create(t);
  await fill(container, 250);
  const query = {
    query: "SELECT VALUE c.n FROM c WHERE c.n >= @least ORDER BY c.n DESC",
    parameters: [{ name: "@least", value: 243 }],
  };
  assert.deepEqual(await all(container, query, { partitionKey: 3 }), [248, 243]);
  const first = await container.items.query(query, { maxItemCount: 4 }).fetchNext();
  assert.deepEqual(first.resources, [249, 248, 247, 246]);
  const { continuationToken } = first;
  assert.deepEqual(
    await all(reach(t, container, 2), query, { continuationToken }),
    [245, 244, 243],
  );
  for (const options of [{}, { forceQueryPlan: true }]) {
    assert.deepEqual(await all(container, "SELECT VALUE AVG(c.n) FROM c", options), [124.5]);
  }
  assert.equal((await container.items.readAll().fetchAll()).resources.length, 250);

  const nested = await create(t, {
    partitionKey: { paths: ["/a", "/b"], kind: "MultiHash", version: 2 },
  });
  for (const id of ["x1", "x2", "y1"]) {
    await nested.items.create({ id, a: id[0], b: id[1] });
  }
  assert.deepEqual(await all(nested, IDS, { partitionKey: ["x"] }), ["x1", "x2"]);
});

test("the indexing mode decides how a query runs, and can be changed", async (t) => {
  const container = await create(t, { indexingPolicy: { indexingMode: "none" } });
  await fill(container, 250);
  const text = "SELECT VALUE c.id FROM c WHERE c.n = 7";
  await assert.rejects(all(container, text), { code: 400, message: /mode is none/ });
  const scan = await container.items.query(text, { enableScanInQuery: true }).fetchAll();
  assert.deepEqual(scan.resources, ["7"]);
  for (const [indexingMode, level] of [
    ["consistent", "Strong"],
    ["lazy", "Eventual"],
  ]) {
    const { resource } = await container.read();
    await container.replace({ ...resource, indexingPolicy: { indexingMode } });
    const progress = "x-ms-documentdb-collection-index-transformation-progress";
    await eventually(async () => (await container.read()).headers[progress], "100");
    const cheaply = async () => {
      const { resources, requestCharge } = await container.items.query(text).fetchAll();
      return [resources, requestCharge < scan.requestCharge / 5];
    };
    await eventually(cheaply, [["7"], true]);
    assert.equal((await container.items.query(text).fetchNext()).headers[LEVEL], level);
    assert.equal((await container.item("7", 2).read()).headers[LEVEL], "Strong");
  }
});

test("procedures, triggers and functions run, and a throw undoes their writes", async (t) => {
  const container = await create(t);
  const { scripts } = container;
  const { storedProcedure: sproc } = await scripts.storedProcedures.create({
    id: "pair",
    body: `function (a, b) {
      for (const id of [a, b]) __.createDocument(__.getSelfLink(), {id, pk: 1});
      __.response.setBody(a + b);
    }`,
  });
  assert.equal((await sproc.execute(1, ["a", "b"])).resource, "ab");
  await assert.rejects(sproc.execute(1, ["c", "a"]), { code: 400, message: /already exists/ });

  const trigger = (id, triggerType, body) =>
    scripts.triggers.create({ id, triggerType, triggerOperation: "all", body });
  await trigger("shout", "pre", "() => { __.request.getBody().id += '!' }");
  await trigger("veto", "post", "() => { throw 'vetoed' }");
  await container.items.create({ id: "d", pk: 1 }, { preTriggerInclude: ["shout"] });
  const vetoed = container.items.create({ id: "e", pk: 1 }, { postTriggerInclude: ["veto"] });
  await assert.rejects(vetoed, { code: 400, message: /vetoed/ });

  await scripts.userDefinedFunctions.create({ id: "twice", body: "(text) => text + text" });
  const doubled = await all(container, "SELECT VALUE udf.twice(c.id) FROM c ORDER BY c.id");
  assert.deepEqual(doubled, ["aa", "bb", "d!d!"]);
});

test("a script is bounded, and reaches nothing outside its partition", async (t) => {
  const container = await create(t);
  for (const [then, code, message] of [
    ["for (;;);", 408, /out of time/],
    ["const all = []; for (;;) all.push(new Uint8Array(1e6))", 400, /out of memory/],
    ["const down = () => 1 + down(); down()", 400, /call stack/],
    ["__.createDocument(__.getSelfLink(), {pk: 2})", 400, /partition key/],
  ]) {
    const body = `() => __.createDocument(__.getSelfLink(), {pk: 1}, () => { ${then} })`;
    const { sproc } = await container.scripts.storedProcedures.create({ id: randomUUID(), body });
    await assert.rejects(sproc.execute(1), { code, message });
  }
  assert.deepEqual(await all(container, IDS), []);
});

test("documents expire, and a TTL task counts them", async (t) => {
  const container = await create(t, { id: "expiring", defaultTtl: 1 });
  await container.items.create({ id: "brief", pk: 1 });
  await container.items.create({ id: "own", pk: 1, ttl: 2 });
  await container.items.create({ id: "lasting", pk: 1, ttl: -1 });
  await eventually(() => all(container, IDS), ["lasting"]);
  const admin = await connect(t);
  await admin.query("ALTER SYSTEM SET enable_kv_ttl = true");
  await admin.query("ALTER SYSTEM TRIGGER TTL");
  const deleted = "SELECT SUM(TTL_DEL_CNT) AS n FROM oceanbase.DBA_OB_KV_TTL_TASK_HISTORY";
  await eventually(async () => Number((await admin.query(deleted))[0][0].n), 2);
});

test("a resource token allows what its permission does", async (t) => {
  const container = await create(t);
  await container.items.create({ id: "a", pk: 1 });
  const { user } = await container.database.users.create({ id: "ann" });
  const grant = { id: "p", permissionMode: "read", resource: container.url };
  const resourceTokens = { [container.id]: (await user.permissions.create(grant)).resource._token };
  const item = reach(t, container, 2, { resourceTokens }).item("a", 1);
  assert.equal((await item.read()).resource.id, "a");
  await assert.rejects(item.delete(), { code: 403 });
});

test("each level says what it was and cost, and may only relax the default", async (t) => {
  const container = await create(t);
  const written = Number((await container.items.create({ id: "a", pk: 1 })).headers.lsn);
  const read = (consistencyLevel) =>
    reach(t, container, 2, { key, consistencyLevel }).item("a", 1).read();
  const charges = {
    Strong: 2,
    BoundedStaleness: 2,
    Session: 1.5,
    ConsistentPrefix: 1,
    Eventual: 1,
  };
  for (const [level, charge] of Object.entries(charges)) {
    await eventually(async () => (await read(level)).statusCode, 200);
    const { headers, requestCharge } = await read(level);
    assert.deepEqual([headers[LEVEL], requestCharge], [level, charge]);
  }
  const { headers } = await read("BoundedStaleness");
  const [served, known] = [headers.lsn, headers["x-ms-quorum-acked-lsn"]].map(Number);
  assert.ok(written <= served && served <= known && known <= served + 100, `${served} ${known}`);

  const admin = await connect(t);
  const setDefault = (level) =>
    admin.query(`ALTER SYSTEM SET default_consistency_level = '${level}'`);
  await setDefault("SESSION");
  try {
    assert.equal((await read()).headers[LEVEL], "Session");
    await assert.rejects(read("Strong"), { code: 400, message: /only relax/ });
  } finally {
    await setDefault("STRONG");
  }
});

test("the levels differ on a node that is cut off", async (t) => {
  const container = await create(t);
  const at = (consistencyLevel) => reach(t, container, 3, { key, consistencyLevel }).item("a", 1);
  const [eventual, session] = [at("Eventual"), at("Session")];
  await container.items.create({ id: "a", pk: 1, n: 1 });
  await eventually(async () => (await eventual.read()).resource?.n, 1);
  const old = (await session.read()).headers["x-ms-session-token"];

  control("isolate", "3");
  t.after(() => control("heal"));
  const { headers } = await container.items.upsert({ id: "a", pk: 1, n: 2 });
  assert.equal((await eventual.read()).resource.n, 1);
  assert.equal((await session.read({ sessionToken: old })).resource.n, 1);
  // Node 3 cannot answer, so the SDK turns to another.
  const { resource, headers: answer } = await session.read({
    sessionToken: headers["x-ms-session-token"],
    initialHeaders: { "x-ebb-timeout-ms": "2000" },
  });
  assert.equal(resource.n, 2);
  assert.notEqual(answer["x-ebb-served-by"], "3");
});

test("behind a balancer, a session outlives the node that it first reached", async (t) => {
  let node = 2;
  const endpoint = await balancer(t, () => node);
  const container = reach(t, await create(t), node, { key, endpoint, consistencyLevel: "Session" });
  await fill(container, 20);
  control("kill", "2");
  t.after(() => control("start", "2"));
  node = 3;
  for (let n = 0; n < 20; n++) {
    const item = container.item(`${n}`, n % 5);
    assert.equal((await item.read()).resource.n, n);
    await item.patch([{ op: "incr", path: "/n", value: 100 }]);
    assert.equal((await item.read()).resource.n, n + 100);
  }
});
