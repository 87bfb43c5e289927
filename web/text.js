// Numbers and times as people read them.

/** @type {Record<string, [number, string][]>} */
const UNITS = {
  nanoseconds: [
    [3600e9, " h"],
    [1e9, " s"],
    [1e6, " ms"],
    [1e3, " µs"],
    [1, " ns"],
  ],
  bytes: [
    [2 ** 40, " TiB"],
    [2 ** 30, " GiB"],
    [2 ** 20, " MiB"],
    [2 ** 10, " KiB"],
    [1, " B"],
  ],
};

/**
 * @param {number} value
 * @param {string} unit
 */
function formatValue(value, unit) {
  const scale = UNITS[unit]?.find(([size]) => Math.abs(value) >= size);
  if (!scale) return Math.round(value).toLocaleString("en");
  const scaled = value / scale[0];
  return `${Math.abs(scaled) >= 100 ? Math.round(scaled).toLocaleString("en") : Number(scaled.toPrecision(3))}${scale[1]}`;
}

/**
 * @param {number} change
 * @param {string} unit
 */
function formatChange(change, unit) {
  return `${change > 0 ? "+" : ""}${formatValue(change, unit)}`;
}

/**
 * @param {number} change
 * @param {string} unit
 */
function changeLabel(change, unit) {
  return tag("span", { class: change > 0 ? "more" : change < 0 ? "less" : "" }, formatChange(change, unit));
}

/**
 * @param {number} part
 * @param {number} whole
 */
function formatShare(part, whole) {
  return `${((100 * part) / Math.max(whole, 1)).toFixed(1)}%`;
}

/** @param {number} seconds */
function formatSeconds(seconds) {
  return formatValue(seconds * 1e9, "nanoseconds");
}

/**
 * @param {number} count
 * @param {string} noun in the singular
 */
function formatCount(count, noun) {
  return `${formatValue(count, "count")} ${noun}${Math.round(count) === 1 ? "" : "s"}`;
}

/** @type {Record<string, [string, string]>} by sample type: what is counted, or else what follows the amount */
const MEANINGS = {
  cpu: ["", "of CPU time"],
  wall: ["", "of wall time"],
  delay: ["", "of waiting"],
  time: ["", "in calls"],
  alloc_space: ["", "allocated"],
  inuse_space: ["", "in use"],
  alloc_objects: ["object", "allocated"],
  inuse_objects: ["object", "in use"],
  goroutine: ["thread", ""],
};

/**
 * Such as "3 s of CPU time", or "449 samples".
 * @param {number} value
 * @param {string} unit
 * @param {string} type
 */
function formatAmount(value, unit, type) {
  const [noun, words] = MEANINGS[type] ?? (unit === "count" ? [type.replace(/s$/, ""), ""] : ["", `of ${type}`]);
  return `${noun ? formatCount(value, noun) : formatValue(value, unit)} ${words}`.trim();
}

/**
 * In local time, and with the day unless that is today. parseTime() reads it.
 * @param {number} seconds since 1970
 * @param {boolean} [isExact] with the milliseconds, if there are any
 */
function formatTime(seconds, isExact = false) {
  const date = new Date(Math.round(seconds * 1000));
  const [day, time] = new Date(date.getTime() - date.getTimezoneOffset() * 60000).toISOString().split(/[TZ]/);
  const clock = isExact ? time.replace(/\.000$/, "") : time.slice(0, -".000".length);
  return date.toDateString() === new Date().toDateString() ? clock : `${day} ${clock}`;
}

/**
 * @param {number} from
 * @param {number} to
 */
function formatPeriod(from, to) {
  const [start, end] = [from, to].map((time) => formatTime(time, to - from < 2));
  return `from ${start} to ${end.replace(start.replace(/[^ ]*$/, ""), "")}`;
}

/**
 * The sidecar's words as a sentence, with its times as the page shows them, and without the routes that it suggests.
 * @param {string} text
 */
function sentence(text) {
  const local = text
    .trim()
    .replace(/;[^;]*\/api\/v1\/[^;]*$/, "")
    .replace(/\d{4}-\d\d-\d\dT[\d:.]+Z/g, (time) => {
      const milliseconds = Date.parse(time);
      return milliseconds ? formatTime(milliseconds / 1000, true) : time;
    });
  return local.replace(/^[a-z](?=[a-z]*([ ,]|$))/, (first) => first.toUpperCase()).replace(/[^.]$/, "$&.");
}

/**
 * Java's names are full of $, [ and (, so a name matches if it has the text, or else the text as a regular expression.
 * @param {string} text
 * @returns {(name: string) => boolean}
 */
function matcherFor(text) {
  /** @type {RegExp | undefined} */
  let pattern;
  try {
    pattern = new RegExp(text, "i");
  } catch {
    pattern = undefined;
  }
  const lower = text.toLowerCase();
  return (name) => text !== "" && (name.toLowerCase().includes(lower) || (pattern?.test(name) ?? false));
}
