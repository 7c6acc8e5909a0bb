// What surrounds every page: the navigation, the choice of tenant, and word of any trouble.

import { h } from "./dom.js";
import { clock, list, plural } from "./format.js";
import { empty, notice, sql, whenLoaded } from "./widgets.js";

/**
 * @param {string} path
 * @param {string | null} tenant
 */
export function address(path, tenant) {
  return `#/${path}${tenant ? `?${new URLSearchParams({ tenant })}` : ""}`;
}

/**
 * @param {import("./main.js").Visit & {pages: object[], page: object, logOut: () => void}} visit
 * @param {import("./dom.js").Child} content Undefined while `sys` has yet to choose a tenant.
 */
export function frame(visit, content) {
  const { account, chosen, pages, page, logOut } = visit;
  const link = (to) =>
    h("a", { href: address(to.path, chosen), "aria-current": to === page && "page" }, to.title);
  return [
    h(
      "header.bar",
      h("span.brand", h("img", { src: "icon.svg", alt: "" }), "Ebb"),
      h("nav", { "aria-label": "Pages" }, pages.map(link)),
      h(
        "div.account",
        account.tenant === "sys" && tenantMenu(visit),
        h("span.who", `${account.user}@${account.tenant}`),
        h("button", { onclick: logOut }, "Log out"),
      ),
    ),
    h(
      "main",
      { id: `page-${page.path}` },
      h("h1.unseen", page.title),
      h("div.banner", trouble(visit)),
      content ?? tenantLinks(visit),
    ),
    h(
      "footer",
      `Cluster ${account.cluster}, as node ${account.node} sees it · Ebb ${account.version}`,
    ),
  ];
}

function tenantMenu({ cluster, chosen, page }) {
  const names = new Set([...(cluster.data?.tenants ?? []), chosen].filter(Boolean));
  const onchange = (event) => location.assign(address(page.path, event.target.value));
  return h(
    "select",
    { "aria-label": "Tenant", onchange },
    h("option", { value: "" }, "All tenants"),
    [...names].map((name) => h("option", { value: name, selected: name === chosen }, name)),
  );
}

function tenantLinks({ cluster, page }) {
  const link = (name) => h("a.button", { href: address(page.path, name) }, name);
  return whenLoaded(cluster, ({ tenants }) =>
    tenants.length === 0
      ? empty("There is no user tenant", h("p", "Tables live in one:"), sql("CREATE TENANT shop;"))
      : empty(
          "Choose a tenant",
          h("p", "Each has its own tables, tasks and parameters."),
          h("div.buttons", tenants.map(link)),
        ),
  );
}

/** The worst that is known. */
function trouble({ cluster: { data, error, answeredAt }, account }) {
  if (error?.status === 0) {
    const others = Object.entries(data?.consoles ?? {}).filter(
      ([id, host]) => host && Number(id) !== account.node,
    );
    const link = ([id, host]) => [
      " ",
      h("a", { href: `${location.protocol}//${host}/ui/` }, `Try node ${id}.`),
    ];
    const asOf = answeredAt && `This page is as of ${clock(answeredAt * 1000)}, and keeps trying.`;
    return notice(
      "bad",
      `Node ${account.node} does not answer.`,
      asOf,
      others.slice(0, 4).map(link),
    );
  }
  if (!data) return null;
  if (error) return notice("warn", "This page is out of date.", `${error.message}.`);
  const down = data.nodes.filter((node) => node.disk === null && node.status !== "JOINING");
  const ids = list(down.map((node) => node.id));
  const silent = down.length === 1 ? `Node ${ids} is down.` : `Nodes ${ids} are down.`;
  if (!data.has_majority) {
    return notice(
      "bad",
      `Node ${account.node} has no majority.`,
      `${down.length > 0 ? silent : ""} Writes, strong reads and commands fail here until more nodes`,
      " answer. This page shows what the node last knew.",
    );
  }
  if (down.length === 0) return null;
  const { without_majority: stopped, short_of_replicas: short } = data.placement;
  if (stopped > 0) {
    return notice("bad", silent, `That leaves ${plural(stopped, "tablet")} without a majority.`);
  }
  const lack = short > 0 ? `, with ${plural(short, "tablet")} short of a replica` : "";
  return notice("warn", silent, `The cluster still serves${lack}.`);
}
