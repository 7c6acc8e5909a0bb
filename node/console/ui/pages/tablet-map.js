// One table's replicas, with a row for each node and a column for each tablet.
//
// Columns wrap into bands, and shrink as they grow many. All cells of a role are one path, so
// thousands of tablets cost a few elements.

import { h } from "../dom.js";
import { list, plural } from "../format.js";
import { picking } from "../widgets.js";

export const ROLES = {
  leader: "Leader",
  follower: "Follower",
  arriving: "Arriving",
  leaving: "Leaving",
  lost: "On a node that is down",
};
const NO_BREAK = "\u00a0";
const LABEL_WIDTH = 56;
const LABEL_HEIGHT = 14;
/** What the page's and the card's padding take of the width. */
const PADDING = 84;
/** A wider drawing has a row of the page to itself. */
const SHARED_ROW_WIDTH_MAX = 360;

/**
 * @typedef {{id: number, leader: number | null, hosts: number[], arriving?: number[],
 *   leaving?: number[]}} Tablet
 * @param {{title: string, tablets: Tablet[], down: Set<number>, picked: number | null,
 *   pick: (index: number | null) => void}} map
 */
export function tabletMap({ title, tablets, down, picked, pick }) {
  const nodes = [...new Set(tablets.flatMap((it) => it.hosts))].sort((a, b) => a - b);
  const { step, gap, rowHeight, columns, bands, bandHeight } = measure(
    tablets.length,
    nodes.length,
  );
  const left = (index) => LABEL_WIDTH + (index % columns) * step;
  const top = (index) => Math.floor(index / columns) * bandHeight;

  const paths = Object.fromEntries(Object.keys(ROLES).map((role) => [role, ""]));
  tablets.forEach((tablet, index) => {
    for (const node of tablet.hosts) {
      const corner = `M${left(index)} ${top(index) + nodes.indexOf(node) * rowHeight}`;
      paths[roleOf(tablet, node, down)] +=
        `${corner}h${step - gap}v${rowHeight - 2}h${gap - step}z`;
    }
  });
  const labels = Array.from({ length: bands }, (_, band) =>
    nodes.map((node, row) =>
      h("text", { y: band * bandHeight + (row + 0.5) * rowHeight - 1 }, `Node ${node}`),
    ),
  );
  const at = ({ currentTarget, clientX, clientY }) => {
    const box = currentTarget.getBoundingClientRect();
    const column = Math.floor((clientX - box.left - LABEL_WIDTH) / step);
    const band = Math.floor((clientY - box.top) / bandHeight);
    return band * columns + Math.max(0, Math.min(columns - 1, column));
  };
  const [width, height] = [LABEL_WIDTH + columns * step, nodes.length * rowHeight];
  const drawing = h(
    "svg",
    {
      width,
      height: (bands - 1) * bandHeight + height,
      role: "img",
      "aria-label": `The replicas of ${title}. The arrow keys choose a tablet.`,
      ...picking({ length: tablets.length, picked, at, pick }),
    },
    labels,
    Object.entries(paths).map(([role, d]) => h(`path.${role}`, { d })),
    picked !== null &&
      h("rect.cursor", { x: left(picked) - 1, y: top(picked) - 1, width: step - gap + 2, height }),
  );
  const led = (node) =>
    [tablets.filter((it) => it.leader === node).length, "on", "node", node].join(NO_BREAK);
  const caption = tablets[picked]
    ? describe(tablets[picked], picked)
    : `Leaders: ${nodes.map(led).join(", ")}`;
  return h(
    `figure.card.map${width > SHARED_ROW_WIDTH_MAX ? ".whole-row" : ""}`,
    { "aria-label": title },
    h("figcaption", h("h3", title), h("span.hint", plural(tablets.length, "tablet"))),
    drawing,
    h("p.hint", { "aria-live": picked !== null && "polite" }, caption),
  );
}

function measure(tablets, nodes) {
  const width = document.querySelector("main").clientWidth - PADDING - LABEL_WIDTH;
  const fitting = (steps, bands) => steps.find((it) => tablets * it <= bands * width);
  const step = fitting([22, 18], 1) ?? fitting([14, 8, 5], 2) ?? 3;
  const bands = Math.ceil(tablets / Math.max(1, Math.floor(width / step)));
  const columns = Math.ceil(tablets / bands);
  const rowHeight = Math.max(step, LABEL_HEIGHT);
  return {
    step,
    gap: step > 5 ? 2 : 1,
    rowHeight,
    columns,
    bands,
    bandHeight: nodes * rowHeight + 10,
  };
}

/** @param {Tablet} tablet */
function roleOf({ leader, arriving, leaving }, node, down) {
  if (down.has(node)) return "lost";
  if (arriving?.includes(node)) return "arriving";
  if (leaving?.includes(node)) return "leaving";
  return node === leader ? "leader" : "follower";
}

/** @param {Tablet} tablet */
function describe({ id, leader, hosts }, partition) {
  const lead = leader === null ? "no leader" : `led by node ${leader}`;
  return `p${partition}, tablet ${id}: ${lead}, on ${list(hosts.toSorted((a, b) => a - b))}`;
}
