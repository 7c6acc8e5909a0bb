// The console in a real browser. The tests share a cluster, and each goes on from the one before.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { after, test } from "node:test";
import { promisify } from "node:util";
import mysql from "mysql2/promise";
import { launch, watchedPage } from "./browser.js";
import { eventually, logins } from "./cluster.js";

const MARKUP = "<img src=x onerror=alert(1)>";
const EXPIRED_ROWS = 3000;
const origins = logins.map(({ host, port }) => `http://${host}:${port + 2}`);

const browser = await launch();
const admin = await mysql.createConnection(logins[0]);
const { page, complaints } = await watchedPage(browser, origins);
after(() => Promise.all([browser.close(), admin.destroy()]));

async function control(...words) {
  const [program, ...options] = JSON.parse(process.env.CLUSTER_COMMAND);
  await promisify(execFile)(program, [...options, ...words]);
}

async function cell(query) {
  const [rows] = await admin.query({ sql: query, rowsAsArray: true });
  return rows[0]?.[0];
}

async function logIn(page, account, password = "") {
  await page.getByLabel("Account").fill(account);
  await page.getByLabel("Password").fill(password);
  await page.keyboard.press("Enter");
}

const sees = (place, text) => place.getByText(text).first().waitFor();
const open = (page, name) => page.getByRole("link", { name, exact: true }).click();
const press = (name) => page.getByRole("button", { name, exact: true }).click();
const region = (name) => page.getByRole("region", { name, exact: true });
const node = (id) => page.getByRole("article", { name: `Node ${id}` });
const taskStatus = () =>
  cell("SELECT STATUS FROM oceanbase.DBA_OB_KV_TTL_TASKS WHERE TABLE_ID = -1");
const deletedByTask = async () =>
  Number(await cell("SELECT SUM(TTL_DEL_CNT) FROM oceanbase.DBA_OB_KV_TTL_TASKS"));

async function figure(label) {
  const value = page.locator(".figure", { hasText: label }).locator("dd");
  return Number((await value.innerText()).replaceAll(",", ""));
}

test("a newcomer logs in, and is told what to do next", async () => {
  await page.goto(origins[0]);
  await page.getByRole("button", { name: "Log in" }).click();
  await sees(page, "3 of 3 up");
  await open(page, "TTL");
  await sees(page, "No table has a TTL");
  await admin.query(await region("Tables").locator("pre").innerText());
  await sees(page, "TTL is not enabled");
  assert.match(await region("Task").locator("pre").innerText(), /SET enable_kv_ttl = true/);
  await admin.query("ALTER SYSTEM SET enable_kv_ttl = true, kv_ttl_delete_rate_limit = 20");
  await sees(page, "No task is running");
});

test("a name with markup is shown as text", async () => {
  await admin.query(`CREATE TABLE \`${MARKUP}\` (id BIGINT PRIMARY KEY, at TIMESTAMP)
    TTL (at + INTERVAL 1 DAY) PARTITION BY KEY (id) PARTITIONS 6`);
  const rows = Array.from({ length: EXPIRED_ROWS }, (_, id) => `(${id}, '2001-01-01')`);
  await admin.query(`INSERT INTO \`${MARKUP}\` VALUES ${rows}`);
  for (const name of ["Tablets", "TTL"]) {
    await open(page, name);
    await sees(page.locator(`#page-${name.toLowerCase()}`), `test.${MARKUP}`);
    assert.equal(await page.locator("main img").count(), 0);
  }
  await sees(page.locator("td[data-title=Expired]"), "3,000");
});

test("a task is watched and suspended", async () => {
  await press("Trigger");
  await sees(region("Task"), "Running");
  const first = await figure("Rows deleted");
  await eventually(async () => (await figure("Rows deleted")) > first, true);
  await sees(region("Tables"), "at up to 20 rows a second");

  await press("Suspend");
  await sees(region("Tables"), "is suspended");
  assert.equal(await taskStatus(), "RS_SUSPENDING");
  await sees(page.getByRole("status"), "The task is suspended.");
  await eventually(async () => (await figure("Rows deleted")) - (await deletedByTask()), 0);
});

test("another site can neither give a command nor frame the page", async (t) => {
  // On the same host, so that the browser does send the cookie.
  const site = createServer((_, response) => response.setHeader("content-type", "text/html").end());
  t.after(() => site.close());
  await once(site.listen(0, "127.0.0.1"), "listening");
  const other = await page.context().newPage();
  await other.goto(`http://127.0.0.1:${site.address().port}/`);

  await other.setContent(`<iframe src="${origins[0]}/ui/"></iframe>
    <form method="post" enctype="text/plain" action="${origins[0]}/ui/api/control">
      <input name='{"command":"Resume"}'><button>Send</button></form>`);
  assert.equal(await other.frames()[1].locator("#page").count(), 0);
  const [answer] = await Promise.all([other.waitForResponse(/control/), other.click("button")]);
  assert.match((await answer.request().allHeaders()).cookie, /^ebb_/);
  assert.equal(answer.status(), 403);
  assert.equal(await taskStatus(), "RS_SUSPENDING");
  await other.close();
});

test("the task is resumed, and canceled only once that is confirmed", async () => {
  await press("Resume");
  await sees(region("Task"), "Running");
  await press("Cancel");
  await page.keyboard.press("Enter");
  await page.getByRole("dialog").waitFor({ state: "detached" });
  assert.equal(await taskStatus(), "RS_TRIGGERING");
  await press("Cancel");
  await press("Cancel the task");
  await sees(region("History"), "Canceled");
  const deleted = EXPIRED_ROWS - (await cell(`SELECT COUNT(*) FROM \`${MARKUP}\``));
  const shown = await page.locator("td[data-title=Deleted]").innerText();
  assert.equal(shown, deleted.toLocaleString("en"));
});

test("the default level is set, and the charts have what came before they opened", async () => {
  await open(page, "Settings");
  await page.getByRole("radio", { name: /^Session/ }).check();
  await press("Save");
  await sees(page, "Reads now default to SESSION.");
  const [[{ value }]] = await admin.query("SHOW PARAMETERS LIKE 'default_consistency_level'");
  assert.equal(value, "SESSION");
  await cell("SELECT COUNT(*) FROM sessions");

  await open(page, "Overview");
  await sees(page.getByRole("figure", { name: "Latency by level" }), "Session");
  const deletions = page.getByRole("figure", { name: "Rows deleted by TTL" });
  assert.equal(await deletions.getByText("None deleted").count(), 0);
});

test("sys chooses a tenant on another node, in the same browser", async () => {
  const other = await page.context().newPage();
  await other.goto(`${origins[1]}/ui`);
  await logIn(other, "root@sys");
  await open(other, "Tablets");
  await sees(other, "test: test.sessions");
  await other.getByLabel("Tenant").selectOption("test");
  await open(other, "TTL");
  await sees(other, "Canceled");
  await other.close();
  await page.reload();
  await sees(page, "root@test");
});

test("an account without rights is refused, and a locked one is logged out", async () => {
  await admin.query("CREATE USER app IDENTIFIED BY 'pässword'");
  const { page } = await watchedPage(browser, origins);
  await page.goto(`${origins[0]}/ui/#/ttl`);
  await logIn(page, "app@test", "wrong");
  await sees(page, "wrong tenant, user or password");
  await logIn(page, "app@test", "pässword");
  await sees(page, "This account may not see this");
  await admin.query("GRANT PROCESS ON *.* TO app");
  await sees(page, "test.sessions");
  assert.ok(await page.getByRole("button", { name: "Trigger" }).isDisabled());
  await admin.query("ALTER USER app ACCOUNT LOCK");
  await sees(page, "the account is locked");
  await page.context().close();
});

test("killed nodes are seen, with or without a majority", async () => {
  await control("kill", "3");
  await sees(node(3), "Down");
  await sees(page, "The cluster still serves, with 7 tablets short of a replica.");
  await control("kill", "2");
  await sees(page, "Node 1 has no majority.");
  await page.reload();
  await sees(node(2), "Down");
  await open(page, "Tablets");
  await eventually(() => figure("Without a majority"), 7);
  assert.deepEqual(complaints, []);

  await open(page, "TTL");
  await sees(page, "test.sessions");
  await sees(region("History"), "Canceled");
  await control("kill", "1");
  await sees(page, "Node 1 does not answer.");
  await sees(page, "test.sessions");
  assert.deepEqual(
    complaints.filter((it) => !it.startsWith("Failed to load resource")),
    [],
  );
});
