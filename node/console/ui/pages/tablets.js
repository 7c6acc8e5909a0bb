// Where each table's tablets are, and the moves under way.

import { h } from "../dom.js";
import { count, plural } from "../format.js";
import { empty, figure, grid, section, sql, whenLoaded } from "../widgets.js";
import { ROLES, tabletMap } from "./tablet-map.js";

const EVERY_MS = 2000;
const TABLES_MAX = 60;
const EXAMPLE = `CREATE TABLE events (
  id   BIGINT PRIMARY KEY,
  body TEXT
) PARTITION BY KEY (id) PARTITIONS 6;`;

/** @param {import("../main.js").Visit} visit */
export function tablets({ feed, cluster, redraw, account, chosen }) {
  const layout = feed("tablets", EVERY_MS);
  let [filter, picked] = ["", null];
  const oninput = (event) => {
    filter = event.target.value.trim().toLowerCase();
    redraw();
  };
  const title = ({ tenant, database, name }) =>
    `${account.tenant === "sys" && !chosen ? `${tenant}: ` : ""}${database}.${name}`;

  const maps = ({ tables, tablets: total }) => {
    if (tables.length === 0) {
      const advice = "Each partition of a table is a tablet, with up to three replicas:";
      return empty("There are no tables yet", h("p", advice), sql(EXAMPLE));
    }
    const down = new Set(cluster.data?.nodes.filter((it) => it.disk === null).map((it) => it.id));
    const matching = tables.filter((table) => title(table).toLowerCase().includes(filter));
    const map = (table) => {
      const pick = (index) => {
        picked = index === null ? null : { table: table.id, index };
        redraw();
      };
      const index = picked?.table === table.id ? picked.index : null;
      return tabletMap({ title: title(table), tablets: table.tablets, down, picked: index, pick });
    };
    const listed = tables.reduce((sum, table) => sum + table.tablets.length, 0);
    const left = [
      matching.length === 0 && "No table has that in its name.",
      matching.length > TABLES_MAX &&
        `Search by name for the other ${plural(matching.length - TABLES_MAX, "table")}.`,
      listed < total && `The map has the first ${plural(listed, "tablet")} of ${count(total)}.`,
    ];
    return [
      h(
        "ul.legend.roles",
        Object.entries(ROLES).map(([role, name]) => h(`li.${role}`, name)),
      ),
      h("div.maps", matching.slice(0, TABLES_MAX).map(map)),
      h("p.hint", left.filter(Boolean).join(" ")),
    ];
  };

  return () =>
    whenLoaded(layout, ({ placement, moves }) => [
      h(
        "dl.card.figures.summary",
        figure("Tablets", count(placement.tablets)),
        trouble("busy", "Moving", moves.length),
        trouble("warn", "Short of a replica", placement.short_of_replicas),
        trouble("bad", "Without a majority", placement.without_majority),
      ),
      section(
        "Map",
        placement.tables.length > 1 &&
          h("input", {
            type: "search",
            placeholder: "Find a table",
            "aria-label": "Find a table",
            oninput,
          }),
        maps(placement),
      ),
      moves.length > 0 && section("Moves", null, movesGrid(moves)),
    ]);
}

function trouble(tone, label, tablets) {
  return figure(label, tablets > 0 ? h(`span.toned.${tone}`, count(tablets)) : "0");
}

function movesGrid(moves) {
  const nodes = (ids) => (ids ? `Node ${ids.replaceAll(",", ", ")}` : "–");
  return grid(moves, [
    { title: "Table", cell: (it) => h("b", it.table_name) },
    { title: "Tablet", cell: (it) => it.tablet_id },
    { title: "From", cell: (it) => nodes(it.from_servers) },
    { title: "To", cell: (it) => nodes(it.to_servers) },
    { title: "Stage", kind: "wide", cell: (it) => it.stage },
  ]);
}
