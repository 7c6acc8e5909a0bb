// A tenant's TTL: its task, its tables and its history.

import { h } from "../dom.js";
import { empty, section, sql, whenLoaded } from "../widgets.js";
import { backlogGrid } from "./backlog.js";
import { historyGrid } from "./history.js";
import { taskCard } from "./task.js";

const TASK_EVERY_MS = 1000;
/** Counting reads every row, so it is rare, but for when the task changes. */
const BACKLOG_EVERY_MS = 10_000;
const HISTORY_EVERY_MS = 10_000;

const EXAMPLE = `CREATE TABLE sessions (
  id   VARCHAR(64) PRIMARY KEY,
  seen TIMESTAMP DEFAULT CURRENT_TIMESTAMP
) TTL (seen + INTERVAL 30 MINUTE);`;

/**
 * @typedef {import("../main.js").Visit & {control: (body: object, done: string) => Promise<void>}}
 *   TtlVisit
 */

/** @param {import("../main.js").Visit} visit */
export function ttl(visit) {
  const status = visit.feed("task", TASK_EVERY_MS);
  const backlog = visit.feed("backlog", BACKLOG_EVERY_MS);
  const history = visit.feed("history", HISTORY_EVERY_MS);
  const control = (body, done) => visit.command("control", body, done, status);
  let lastStage;

  const followStage = ({ state, task, tables }) => {
    const isUnderWay = task?.rows_scanned > 0;
    const stage = [state, task?.id, isUnderWay, tables.length, visit.cluster.data?.has_majority];
    if (lastStage && lastStage !== stage.join()) {
      backlog.hasten();
      history.hasten();
    }
    lastStage = stage.join();
  };

  return () =>
    whenLoaded(status, (data) => {
      followStage(data);
      const counts = new Map(backlog.data?.map((row) => [row.table_id, row]));
      const uncounted = backlog.error && `Not counted anew. ${backlog.error.message}.`;
      const asOf = backlog.answeredAt?.toLocaleTimeString("en-GB");
      return [
        taskCard({ ...visit, control }, data, counts),
        section(
          "Tables",
          data.tables.length > 0 &&
            h("span.hint", uncounted ?? (asOf ? `Counted at ${asOf}` : "Counting…")),
          data.tables.length > 0 ? backlogGrid({ ...visit, control }, data, counts) : noTables(),
        ),
        section("History", null, whenLoaded(history, historyGrid)),
      ];
    });
}

function noTables() {
  const advice = h("p", "Create one in ", h("code", "ebb sql"), " or any MySQL client:");
  return empty("No table has a TTL", advice, sql(EXAMPLE));
}
