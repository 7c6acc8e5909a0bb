// The nodes and their health, above the charts.

import { h } from "../dom.js";
import { count, words } from "../format.js";
import { address } from "../frame.js";
import { badge, figure, notice, section, whenLoaded } from "../widgets.js";
import { charts } from "./charts.js";

/** By `STATUS` in `DBA_OB_SERVERS`. */
const STATES = {
  ACTIVE: ["good", "Up"],
  INACTIVE: ["bad", "Down"],
  OFFLINE: ["bad", "Offline"],
  JOINING: ["busy", "Joining"],
  DELETING: ["warn", "Leaving"],
};

/** @param {import("../main.js").Visit} visit */
export function overview(visit) {
  const drawCharts = charts(visit);
  const tenant = visit.chosen ?? visit.account.tenant;
  const whose = tenant === "sys" ? "All tenants" : `Tenant ${tenant}`;
  return () =>
    whenLoaded(visit.cluster, ({ nodes, placement }) => {
      const up = nodes.filter((node) => node.disk !== null).length;
      const cards = nodes.map((node) => card(node, placement.loads[node.id]));
      return [
        h("div.banner", placement.tablets === 0 && welcome(visit.chosen)),
        section("Nodes", h("span.hint", `${up} of ${nodes.length} up`), h("div.nodes", cards)),
        section("Activity", h("span.hint", `${whose}, on the nodes that answer`), drawCharts()),
      ];
    });
}

function welcome(tenant) {
  const link = h("a", { href: address("ttl", tenant) }, "Create one whose rows expire");
  return notice("busy", "There are no tables yet.", link, ", and its traffic shows here.");
}

function card(node, { replicas, leaders } = { replicas: 0, leaders: 0 }) {
  const [tone, state] = STATES[node.status] ?? ["plain", words(node.status)];
  const host = node.svr_ip?.includes(":") ? `[${node.svr_ip}]` : node.svr_ip;
  const place = [
    node.sql_port && `SQL at ${host}:${node.sql_port}`,
    node.zone && `zone ${node.zone}`,
  ];
  return h(
    `article.card.node.${tone}`,
    { "aria-label": `Node ${node.id}` },
    h(
      "div",
      h(
        "header",
        h("h3", `Node ${node.id}`),
        badge(tone, state),
        node.disk === "LOW" && badge("bad", "Disk is low"),
        node.with_rootserver === "YES" && badge("plain", "Meta leader"),
      ),
      h("p.hint", place.filter(Boolean).join(" · ")),
    ),
    h("dl.figures", figure("Replicas", count(replicas)), figure("Leaders", count(leaders))),
  );
}
