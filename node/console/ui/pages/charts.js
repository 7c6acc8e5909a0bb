// The charts of the overview, and the points that they are drawn from.

import { lineChart } from "../chart.js";
import { h } from "../dom.js";
import { bytes, latency, rate, words } from "../format.js";
import { whenLoaded } from "../widgets.js";

const SLOT_US = 2_000_000;
const SLOTS_MIN = 30;
const SLOTS_MAX = 300;
/** These are asked for again, in case a node was late with its share. */
const UNSETTLED_SLOTS = 3;
const LEVEL_COLOURS = {
  STRONG: "teal",
  BOUNDED_STALENESS: "blue",
  WEAK: "olive",
  SESSION: "violet",
  CONSISTENT_PREFIX: "green",
  EVENTUAL: "pink",
};

/** @param {import("../main.js").Visit} visit */
export function charts({ ask, feed, redraw }) {
  const points = new Map();
  let [until, picked, quantile] = [0, null, "p50"];
  const timeline = feed(async () => {
    const news = await ask("chart", { after: until - UNSETTLED_SLOTS });
    until = news.until;
    for (const point of news.points) points.set(point.slot, point);
    for (const slot of points.keys()) {
      if (slot <= until - SLOTS_MAX || slot > until) points.delete(slot);
    }
    const length = Math.max(SLOTS_MIN, until + 1 - Math.min(...points.keys()));
    return Array.from({ length }, (_, at) => until + 1 - length + at);
  }, SLOT_US / 1000);

  const choice = (name) => {
    const onclick = () => {
      quantile = name;
      redraw();
    };
    return h("button", { "aria-pressed": String(name === quantile), onclick }, name);
  };
  const pick = (index) => {
    picked = index;
    redraw();
  };

  return () =>
    whenLoaded(timeline, (slots) => {
      const times = slots.map((slot) => slot * SLOT_US);
      const shown = slots.map((slot) => points.get(slot));
      const aside = h("div.switch", choice("p50"), choice("p99"));
      const cursor = picked !== null && picked < slots.length ? picked : null;
      const draw = (chart) => lineChart({ ...chart, times }, cursor, pick);
      return h("div.charts", definitions(shown, `${quantile}_us`, aside).map(draw));
    });
}

function definitions(points, quantile, quantileSwitch) {
  const series = (name, colour, read) => ({
    name,
    colour,
    values: points.map((point) => (point ? (read(point) ?? null) : null)),
  });
  const levels = Object.keys(LEVEL_COLOURS).filter((it) => points.some((at) => at?.reads[it]));
  const byLevel = (read) =>
    levels.map((it) => series(words(it), LEVEL_COLOURS[it], (point) => read(point.reads[it])));
  const allReads = (point) => Object.values(point.reads).reduce((sum, it) => sum + it.per_s, 0);
  const hasErrors = points.some((point) => point?.failures_per_s > 0);
  const [rates, sizes] = [
    { format: rate, least: 10, axis: "decimal" },
    { format: bytes, least: 1024, axis: "binary" },
  ];
  return [
    {
      ...rates,
      title: "Throughput",
      idle: "No requests",
      series: [
        series("Reads", "teal", allReads),
        series("Writes", "orange", (it) => it.writes?.per_s ?? 0),
        ...(hasErrors ? [series("Errors", "red", (it) => it.failures_per_s)] : []),
      ],
    },
    {
      ...rates,
      title: "Reads by level",
      idle: "No reads",
      series: byLevel((it) => it?.per_s ?? 0),
    },
    {
      title: "Latency by level",
      aside: quantileSwitch,
      format: latency,
      least: 100_000,
      axis: "logarithmic",
      idle: "No requests",
      series: [
        ...byLevel((it) => it?.[quantile]),
        series("Writes", "orange", (it) => it.writes?.[quantile]),
      ],
    },
    {
      ...rates,
      title: "Rows deleted by TTL",
      idle: "None deleted",
      series: [series("Rows", "violet", (it) => it.swept_rows_per_s)],
    },
    {
      ...sizes,
      title: "Memstore",
      idle: "Nothing in memory",
      series: [series("All replicas", "blue", (it) => it.memstore_bytes)],
    },
    {
      ...sizes,
      title: "Disk",
      idle: "Nothing flushed to files",
      series: [series("All replicas", "green", (it) => it.disk_bytes)],
    },
  ];
}
