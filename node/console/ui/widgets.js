// The parts that pages are made of.

import { h } from "./dom.js";

/** @typedef {import("./dom.js").Child} Child */
/** @typedef {"good" | "busy" | "warn" | "bad" | "plain"} Tone */

const TOAST_MS = 6000;
let toastTimer;

/** @param {Tone} tone */
export function badge(tone, text) {
  return h(`span.badge.${tone}`, text);
}

/** @param {Tone} tone */
export function notice(tone, title, ...details) {
  const role = tone === "bad" ? "alert" : null;
  return h(`div.notice.${tone}`, { role }, h("strong", title), " ", details);
}

export function section(title, aside, ...content) {
  return h("section", { "aria-label": title }, h("header", h("h2", title), aside), content);
}

/** Says that there is nothing, and what to do next. */
export function empty(title, ...advice) {
  return h("div.card.empty", h("h3", title), advice);
}

export function sql(statement) {
  return h("pre", h("code", statement));
}

export function figure(label, value) {
  return h("div.figure", h("dt", label), h("dd", value));
}

/**
 * A table, whose rows become cards on a narrow screen.
 * @template Row
 * @param {Row[]} rows
 * @param {{title: string, cell: (row: Row) => Child, kind?: "number" | "wide"}[]} columns
 */
export function grid(rows, columns) {
  const heading = ({ title, kind }) => h("th", { scope: "col", class: kind }, title);
  const cells = (row) =>
    columns.map(({ title, cell, kind }) =>
      h("td", { "data-title": title, class: kind }, cell(row)),
    );
  const body = rows.map((row) => h("tr", cells(row)));
  return h(
    "div.card.grid",
    h("table", h("thead", h("tr", columns.map(heading))), h("tbody", body)),
  );
}

/**
 * What a feed has, or else why it has nothing.
 * @template T
 * @param {import("./api.js").Feed<T>} feed
 * @param {(data: T) => Child} show
 */
export function whenLoaded({ data, error }, show) {
  if (data !== undefined) return show(data);
  if (!error) return h("p.loading", "Loading…");
  if (error.status !== 403) return empty("This cannot be shown now", h("p", `${error.message}.`));
  return empty(
    "This account may not see this",
    h("p", `${error.message}.`),
    h("p", "An administrator of its tenant can let it watch:"),
    sql("GRANT PROCESS ON *.* TO name;"),
  );
}

/** @param {Tone} tone */
export function toast(tone, text) {
  const place = document.getElementById("toast");
  const dismiss = () => place.replaceChildren();
  place.replaceChildren(
    h(`div.notice.${tone}`, text, h("button", { onclick: dismiss }, "Dismiss")),
  );
  clearTimeout(toastTimer);
  if (tone === "good") toastTimer = setTimeout(dismiss, TOAST_MS);
}

/** @returns {Promise<boolean>} */
export function confirm({ title, detail, yes, no }) {
  const answer = (value) => () => dialog.close(value);
  const dialog = h(
    "dialog.card",
    { "aria-label": title },
    h("h2", title),
    h("p", detail),
    h(
      "div.buttons",
      h("button", { onclick: answer("no"), autofocus: true }, no),
      h("button.danger", { onclick: answer("yes") }, yes),
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    });
  });
}

/**
 * Attributes that let the pointer and the arrow keys pick one of `length` things.
 * @param {{length: number, picked: number | null, at: (event: PointerEvent) => number,
 *   pick: (index: number | null) => void}} options
 */
export function picking({ length, picked, at, pick }) {
  const within = (index) => Math.max(0, Math.min(length - 1, index));
  const keys = {
    ArrowLeft: within((picked ?? length) - 1),
    ArrowRight: within((picked ?? -1) + 1),
    Home: 0,
    End: length - 1,
    Escape: null,
  };
  return {
    tabindex: 0,
    onpointermove: (event) => within(at(event)) !== picked && pick(within(at(event))),
    onpointerleave: (event) => event.pointerType === "mouse" && pick(null),
    onkeydown: (event) => {
      if (!Object.hasOwn(keys, event.key)) return;
      event.preventDefault();
      pick(keys[event.key]);
    },
  };
}
