// One line chart. The drawing stretches to its box, and the labels are ordinary text around it.

import { h } from "./dom.js";
import { clock } from "./format.js";
import { picking } from "./widgets.js";

const WIDTH = 600;
const HEIGHT = 100;
const LOGARITHMIC_DECADES = 4;

/** Each takes the highest value, and gives its three marks and the share of the height at a value. */
const AXES = {
  decimal: (highest) => linear(roundFrom(highest)),
  binary: (highest) => linear(2 ** Math.ceil(Math.log2(highest))),
  logarithmic(highest) {
    const top = 10 ** Math.ceil(Math.log10(highest));
    const bottom = top / 10 ** LOGARITHMIC_DECADES;
    const share = (value) => Math.max(0, Math.log10(value / bottom) / LOGARITHMIC_DECADES);
    return { marks: [top, Math.sqrt(top * bottom), bottom], share };
  },
};

/**
 * @typedef {object} Series
 * @property {string} name
 * @property {string} colour A class of the style sheet.
 * @property {(number | null)[]} values One for each time. A null leaves a gap.
 */

/**
 * @param {object} chart
 * @param {string} chart.title
 * @param {number[]} chart.times In microseconds, evenly spaced.
 * @param {Series[]} chart.series
 * @param {(value: number) => string} chart.format
 * @param {number} chart.least The axis reaches at least this.
 * @param {keyof AXES} chart.axis
 * @param {string} [chart.idle] What to say if no value is above zero.
 * @param {import("./dom.js").Child} [chart.aside]
 * @param {number | null} picked The index of the time whose values to show, if not the latest.
 * @param {(index: number | null) => void} pick
 */
export function lineChart(chart, picked, pick) {
  const { title, times, series, format, least, axis, idle, aside } = chart;
  const highest = Math.max(0, ...series.flatMap((it) => it.values));
  const { marks, share } = AXES[axis](Math.max(highest, least));
  const isFilled = series.length === 1 && axis !== "logarithmic";
  const last = times.length - 1;
  const x = (index) => ((index / last) * WIDTH).toFixed(1);
  const y = (value) => (HEIGHT - share(value) * HEIGHT).toFixed(1);
  const at = ({ currentTarget, clientX }) => {
    const { left, width } = currentTarget.getBoundingClientRect();
    return Math.round(((clientX - left) / width) * last);
  };
  const draw = ({ colour, values }) =>
    h(
      `g.${colour}`,
      runs(values).map((run) => {
        const line = `M${run.map(([index, value]) => `${x(index)} ${y(value)}`).join("L")}h0`;
        const area = `${line}V${HEIGHT}H${x(run[0][0])}Z`;
        const stroke = h(run.length === 1 ? "path.line.lone" : "path.line", { d: line });
        return [isFilled && h("path.area", { d: area }), stroke];
      }),
    );
  const entry = ({ name, colour, values }) => {
    const value = values[picked ?? last];
    return h(`li.${colour}`, name, " ", h("b", value === null ? "–" : format(value)));
  };
  const plot = h(
    "svg",
    {
      viewBox: `0 0 ${WIDTH} ${HEIGHT}`,
      preserveAspectRatio: "none",
      role: "img",
      "aria-label": `${title}. The arrow keys choose a time.`,
      ...picking({ length: times.length, picked, at, pick }),
    },
    h("path.rule", { d: [0, HEIGHT / 2, HEIGHT].map((it) => `M0 ${it}H${WIDTH}`).join("") }),
    series.map(draw),
    picked !== null && h("path.cursor", { d: `M${x(picked)} 0V${HEIGHT}` }),
  );
  return h(
    "figure.card.chart",
    { "aria-label": title },
    h("figcaption", h("h3", title), aside),
    h(
      "div.plot",
      h(
        "div.values",
        marks.map((mark) => h("span", mark === 0 ? "0" : format(mark))),
      ),
      plot,
      h(
        "div.times",
        h("span", clock(times[0])),
        h("b", picked !== null && clock(times[picked])),
        h("span", clock(times[last])),
      ),
      highest === 0 && idle && h("p.idle", idle),
    ),
    h("ul.legend", series.map(entry)),
  );
}

/** The stretches between gaps, as pairs of an index and a value. */
function runs(values) {
  const found = [];
  values.forEach((value, index) => {
    if (value === null) return;
    if ((values[index - 1] ?? null) === null) found.push([]);
    found.at(-1).push([index, value]);
  });
  return found;
}

function roundFrom(value) {
  const unit = 10 ** Math.floor(Math.log10(value));
  return unit * [1, 2, 3, 4, 6, 8, 10].find((step) => step * unit >= value);
}

function linear(top) {
  return { marks: [top, top / 2, 0], share: (value) => value / top };
}
