// The tables that have a TTL: what is expired in each, and why it is still there.

import { h } from "../dom.js";
import { bytes, count, duration } from "../format.js";
import { grid } from "../widgets.js";
import { commandButton, progress } from "./task.js";

/**
 * @param {import("./ttl.js").TtlVisit} visit
 * @param {Map<number, object>} counts The rows of `DBA_EBB_TTL_TABLES`, by table.
 */
export function backlogGrid(visit, status, counts) {
  const counted = (title, show) => ({
    title,
    kind: "number",
    cell: (table) => show(counts.get(table.id) ?? {}),
  });
  const name = (table) => [h("b", `${table.database}.${table.name}`), policy(table.policy)];
  const inTask = (table) => {
    if (table.tally.tablets > 0) {
      return [
        progress(status.task.id, [table], counts, `Progress in ${table.name}`),
        h("small", `${count(table.tally.rows_deleted)} deleted`),
      ];
    }
    const mayTrigger = table.is_swept && table.may_steer && status.commands.includes("Trigger");
    return mayTrigger ? commandButton(visit, status, "Trigger", table) : "–";
  };
  return grid(status.tables, [
    { title: "Table", kind: "wide", cell: name },
    counted("Rows", (it) => count(it.row_cnt)),
    counted("Size", (it) => bytes(it.data_bytes)),
    counted("Expired", (it) =>
      it.expired_cnt ? h("b", count(it.expired_cnt)) : count(it.expired_cnt),
    ),
    counted("Overdue by", (it) => duration(it.expired_cnt ? it.overdue_seconds : null)),
    { title: "Task", cell: inTask },
    { title: "Status", kind: "wide", cell: (table) => counts.get(table.id)?.reason ?? "–" },
  ]);
}

/** Every policy names its zone, which seldom matters, so only the tooltip has that. */
function policy(clause) {
  return h("small", { title: clause }, clause.replace(/ TTL_TIME_ZONE = '[^']*'/, ""));
}
