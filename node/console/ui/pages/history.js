// The latest tasks that have ended.

import { h } from "../dom.js";
import { count, duration, moment } from "../format.js";
import { badge, empty, grid } from "../widgets.js";
import { startedBy } from "./task.js";

const NAMES_MAX = 3;

export function historyGrid(tasks) {
  if (tasks.length === 0) {
    return empty(
      "No task has ended yet",
      h("p", "Each is listed here with the rows that it deleted."),
    );
  }
  const outcome = ({ status }) => badge(status === "Finished" ? "good" : "warn", status);
  return grid(tasks, [
    { title: "Task", cell: (it) => [h("b", `Task ${it.id}`), " ", outcome(it)] },
    { title: "Started", cell: (it) => moment(it.started) },
    { title: "By", cell: startedBy },
    { title: "Tables", cell: names },
    { title: "Took", kind: "number", cell: (it) => duration((it.ended - it.started) / 1e6) },
    { title: "Examined", kind: "number", cell: (it) => count(it.rows_scanned) },
    { title: "Deleted", kind: "number", cell: (it) => h("b", count(it.rows_deleted)) },
  ]);
}

function names({ tables }) {
  const more = tables.length > NAMES_MAX ? ` and ${count(tables.length - NAMES_MAX)} more` : "";
  return tables.slice(0, NAMES_MAX).join(", ") + more || "–";
}
