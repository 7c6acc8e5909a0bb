// The tenant's current task, and the commands that steer it.

import { h } from "../dom.js";
import { count, duration, plural } from "../format.js";
import { badge, confirm, figure, sql } from "../widgets.js";

const STATES = {
  off: ["warn", "Off"],
  idle: ["plain", "Idle"],
  running: ["busy", "Running"],
  suspended: ["warn", "Suspended"],
  outside_window: ["warn", "Outside its window"],
  ending: ["plain", "Ending"],
};
const DONE = {
  Trigger: "A task has started.",
  Suspend: "The task is suspended.",
  Resume: "The task goes on.",
  Cancel: "The task is canceled.",
};

/**
 * @param {import("./ttl.js").TtlVisit} visit
 * @param {Map<number, object>} counts The rows of `DBA_EBB_TTL_TABLES`, by table.
 */
export function taskCard(visit, status, counts) {
  const { state, task, tables, now } = status;
  const title = task
    ? `Task ${task.id}`
    : state === "off"
      ? "No rows are being deleted"
      : "No task is running";
  const buttons = Object.keys(DONE).map((command) => commandButton(visit, status, command));
  return h(
    "section.card.task",
    { "aria-label": "Task" },
    h("header", h("h2", title), badge(...STATES[state]), h("div.buttons", buttons)),
    task && [
      progress(task.id, tables, counts, "Progress of the task"),
      h(
        "dl.figures",
        figure("Rows deleted", count(task.rows_deleted)),
        figure("Rows examined", count(task.rows_scanned)),
        figure("Tablets done", `${count(task.tablets_ended)} of ${count(task.tablets)}`),
        figure("Started", `${duration((now - task.started) / 1e6)} ago`),
        figure("By", startedBy(task)),
      ),
    ],
    advice(status, visit.chosen ? ` TENANT = '${visit.chosen}'` : ""),
    !status.may_steer && h("p.hint", "These commands need the right ", h("code", "SUPER"), "."),
  );
}

export function startedBy({ trigger }) {
  return trigger === "User" ? "Command" : "Schedule";
}

/**
 * @param {import("./ttl.js").TtlVisit} visit
 * @param {keyof DONE} command
 * @param {{database: string, name: string, may_steer: boolean}} [table] What a trigger is for.
 */
export function commandButton(visit, { commands, may_steer, task }, command, table) {
  const isAllowed = (table?.may_steer ?? may_steer) && commands.includes(command) && !visit.isBusy;
  const onclick = async () => {
    if (!isAllowed || (command === "Cancel" && !(await confirmCancel(task)))) return;
    const body = { command, table: table && [table.database, table.name] };
    await visit.control(body, DONE[command]);
  };
  const kind = table ? "small" : command === "Cancel" ? "danger" : "primary";
  // A button that is truly disabled would lose the keyboard's focus.
  const attributes = { onclick, "aria-disabled": String(!isAllowed) };
  const label = table && `Trigger for ${table.name}`;
  return h(`button.${kind}`, { ...attributes, "aria-label": label }, command);
}

function confirmCancel(task) {
  return confirm({
    title: `Cancel task ${task.id}?`,
    detail: `It cannot be resumed. It has deleted ${plural(task.rows_deleted, "row")}, and the other expired rows stay until the next task.`,
    yes: "Cancel the task",
    no: "Keep it",
  });
}

/** By rows if they were all counted during this task, and else by tablets. */
export function progress(taskId, tables, counts, label) {
  const covered = tables.filter(({ tally }) => tally.tablets > 0);
  const sum = (read) => covered.reduce((total, it) => total + read(it.tally, counts.get(it.id)), 0);
  const due = sum((tally, row) => {
    if (tally.tablets_ended === tally.tablets) return tally.rows_deleted;
    return row?.task_id === taskId && row.expired_cnt !== null
      ? row.del_cnt + row.expired_cnt
      : NaN;
  });
  const byTablets = sum((tally) => tally.tablets_ended) / sum((tally) => tally.tablets) || 0;
  const byRows = sum((tally) => tally.rows_deleted) / due;
  const share = byTablets < 1 && due > 0 ? Math.min(byRows, 0.99) : byTablets;
  const bar = h("progress", { value: share, "aria-label": label });
  return h("div.progress", bar, h("span", `${Math.floor(share * 100)}%`));
}

function advice({ state, has_schedule }, tenantClause) {
  const set = (assignments) => sql(`ALTER SYSTEM SET ${assignments}${tenantClause};`);
  const schedule = "kv_ttl_job_interval = '30s'";
  switch (state) {
    case "off":
      return [
        h("p", "TTL is switched off for this tenant. To switch it on, run:"),
        set(has_schedule ? "enable_kv_ttl = true" : `enable_kv_ttl = true, ${schedule}`),
      ];
    case "idle":
      return has_schedule
        ? h("p", "The schedule starts the next one.")
        : [
            h("p", "No schedule is set. Trigger a task, or have them start by themselves:"),
            set(schedule),
          ];
    case "suspended":
      return h("p", "A command suspended it. Resume goes on from where each tablet stopped.");
    case "outside_window":
      return h("p", "It goes on when ", h("code", "kv_ttl_duty_duration"), " next opens.");
    default:
      return null;
  }
}
