// Logs in, follows the address, and redraws the page that it names whenever there is news.

import { call, Feed } from "./api.js";
import { update } from "./dom.js";
import { address, frame } from "./frame.js";
import { logIn } from "./login.js";
import { overview } from "./pages/overview.js";
import { settings } from "./pages/settings.js";
import { tablets } from "./pages/tablets.js";
import { ttl } from "./pages/ttl.js";
import { toast } from "./widgets.js";

/**
 * What a page is given. It returns a function that draws it.
 * @typedef {object} Visit
 * @property {{user: string, tenant: string, cluster: string, node: number, version: string}} account
 * @property {string | null} chosen The tenant that `sys` has chosen.
 * @property {Feed<any>} cluster
 * @property {(name: string, query?: object) => Promise<any>} ask
 * @property {(ask: string | (() => Promise<any>), everyMs: number) => Feed<any>} feed
 * @property {(name: string, body: object, done: string, shownBy: Feed<any>) => Promise<void>} command
 * @property {boolean} isBusy Whether a command is under way.
 * @property {() => void} redraw
 */

const PAGES = [
  { path: "", title: "Overview", open: overview },
  { path: "ttl", title: "TTL", open: ttl, needsTenant: true },
  { path: "tablets", title: "Tablets", open: tablets },
  { path: "settings", title: "Settings", open: settings, needsTenant: true },
];
const CLUSTER_EVERY_MS = 2000;
const root = document.getElementById("page");

/** Shows the page that the address names. Resolves with the reason, once the session has ended. */
function visit(account, signal, previous) {
  const [path, query] = location.hash.replace(/^#\/?/, "").split("?");
  const page = PAGES.find((it) => it.path === path) ?? PAGES[0];
  const chosen = account.tenant === "sys" ? new URLSearchParams(query).get("tenant") : null;
  const ended = Promise.withResolvers();
  const onChange = ({ error }) => (error?.status === 401 ? ended.resolve(error.message) : redraw());
  const ask = (name, more) => call(name, { query: { tenant: chosen, ...more } });
  const feed = (source, everyMs) => {
    const asking = typeof source === "string" ? () => ask(source) : source;
    return new Feed(asking, { everyMs, signal, onChange });
  };
  const command = async (name, body, done, shownBy) => {
    if (context.isBusy) return;
    context.isBusy = true;
    redraw();
    try {
      const { warnings } = await call(name, { query: { tenant: chosen }, body });
      toast(warnings.length > 0 ? "warn" : "good", [done, ...warnings].join(" "));
    } catch (error) {
      toast("bad", `${error.message}.${error.status ? "" : " The command may have been applied."}`);
    }
    await shownBy.refresh();
    context.isBusy = false;
    redraw();
  };
  const cluster = feed("cluster", CLUSTER_EVERY_MS);
  if (previous?.chosen === chosen) {
    Object.assign(cluster, {
      data: previous.cluster.data,
      answeredAt: previous.cluster.answeredAt,
    });
  }
  /** @type {Visit} */
  const context = { account, chosen, cluster, ask, feed, command, redraw, isBusy: false };
  const lacksTenant = page.needsTenant && account.tenant === "sys" && !chosen;
  const draw = lacksTenant ? null : page.open(context);
  const logOut = () =>
    call("logout", { body: {} }).then(
      () => ended.resolve(""),
      (error) => toast("bad", `${error.message}, so the session has not ended.`),
    );

  function redraw() {
    if (signal.aborted) return;
    const tenants = cluster.data?.tenants;
    if (lacksTenant && tenants?.length === 1) location.replace(address(page.path, tenants[0]));
    update(root, frame({ ...context, pages: PAGES, page, logOut }, draw?.()));
  }

  document.title = `${page.title} · Ebb`;
  addEventListener("resize", redraw, { signal });
  addEventListener("hashchange", () => ended.resolve(null), { signal });
  redraw();
  return ended.promise.then((reason) => ({ reason, context }));
}

let outcome = { reason: "" };
for (;;) {
  const account = await logIn(root, outcome.reason);
  outcome = { reason: null };
  while (outcome.reason === null) {
    const leaving = new AbortController();
    outcome = await visit(account, leaving.signal, outcome.context);
    leaving.abort();
  }
}
