// Numbers, sizes and times in words.

const WHOLE = new Intl.NumberFormat("en");
const SHORT = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const UNKNOWN = "–";

/** @param {number | null | undefined} number */
export function count(number) {
  return Number.isFinite(number) ? WHOLE.format(number) : UNKNOWN;
}

/** As in `1 row` and `2,000 rows`. */
export function plural(number, noun) {
  return `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
}

export function rate(perSecond) {
  return `${COMPACT.format(perSecond)}/s`;
}

/** @param {number | null | undefined} size */
export function bytes(size) {
  if (!Number.isFinite(size)) return UNKNOWN;
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  const power = units.findLastIndex((_, at) => at === 0 || size >= 1024 ** at);
  return `${SHORT.format(size / 1024 ** power)} ${units[power]}`;
}

export function latency(micros) {
  if (micros >= 1e6) return `${SHORT.format(micros / 1e6)} s`;
  return micros >= 1e3 ? `${SHORT.format(micros / 1e3)} ms` : `${SHORT.format(micros)} µs`;
}

/** @param {number | null | undefined} seconds */
export function duration(seconds) {
  if (!Number.isFinite(seconds)) return UNKNOWN;
  const whole = Math.max(0, Math.floor(seconds));
  if (whole < 60) return `${whole} s`;
  if (whole < 3600) return `${Math.floor(whole / 60)} min ${whole % 60} s`;
  if (whole < 86_400) return `${Math.floor(whole / 3600)} h ${Math.floor(whole / 60) % 60} min`;
  return `${count(Math.floor(whole / 86_400))} d ${Math.floor(whole / 3600) % 24} h`;
}

/** The cluster's times are in microseconds, and are shown in the browser's zone. */
export function clock(micros) {
  return new Date(micros / 1000).toLocaleTimeString("en-GB");
}

export function moment(micros) {
  const day = new Date(micros / 1000).toLocaleDateString("en", { month: "short", day: "numeric" });
  return `${day}, ${clock(micros)}`;
}

/** `BOUNDED_STALENESS` becomes `Bounded staleness`. */
export function words(name) {
  return name[0].toUpperCase() + name.slice(1).toLowerCase().replaceAll("_", " ");
}

export function list(items) {
  return new Intl.ListFormat("en").format(items.map(String));
}
