// The time range. The state has it in absolute times, by the sidecar's clock.

/** @typedef {[number, number]} Span in Unix seconds */

const DAY = 86400;
const LONGEST_SPAN = 365 * DAY;
/** @type {Record<string, number>} */
const UNIT_SECONDS = { ms: 0.001, s: 1, m: 60, h: 3600, d: DAY };
const TIME_KEYS = ["from", "to", "base_from", "base_to"];
/** @type {[string, string][]} */
const SPANS = [
  ["1m", "Last minute"],
  ["5m", "Last 5 minutes"],
  ["15m", "Last 15 minutes"],
  ["1h", "Last hour"],
  ["6h", "Last 6 hours"],
  ["7d", "Last week"],
];

/** @param {string} text such as 1h30m; gives NaN if it is none */
function parseDuration(text) {
  const parts = [...text.matchAll(/(\d+(?:\.\d+)?)(ms|[smhd])/g)];
  const seconds = parts.reduce((sum, [, amount, unit]) => sum + Number(amount) * UNIT_SECONDS[unit], 0);
  return text && parts.map(([part]) => part).join("") === text ? seconds : NaN;
}

/**
 * Gives NaN if it is no time.
 * @param {string} text
 * @param {number} now
 * @param {number} [near] a time of day is on the day that is nearest to this, and not in the future
 */
function parseTime(text, now, near = now) {
  const [, day, hour, rest] =
    /^(?:(\d{4}-\d\d-\d\d)[T ])?(\d\d?)(:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:\d\d)?)$/i.exec(text) ?? [];
  /** @param {string} date */
  const on = (date) => Date.parse(`${date}T${hour.padStart(2, "0")}${rest.toUpperCase()}`) / 1000;
  if (day) return on(day);
  if (hour) {
    const days = [-2, -1, 0, 1].map((offset) => on(urlTime(near + offset * DAY).split("T")[0]));
    const past = days.filter((time) => time <= now + 60);
    return past.sort((a, b) => Math.abs(a - near) - Math.abs(b - near))[0] ?? NaN;
  }
  if (/^\d{9,10}(\.\d+)?$/.test(text)) return Number(text);
  if (text === "now") return now;
  const time = now - parseDuration(/^(?:now)?-(.*)/.exec(text)?.[1] ?? "");
  return time >= 0 ? time : NaN;
}

/** @param {number} time */
function urlTime(time) {
  return new Date(Math.round(time * 1000)).toISOString().replace(".000", "");
}

/**
 * @param {Span | undefined} span
 * @param {string} [prefix]
 * @returns {Changes}
 */
function rangeChanges(span, prefix = "") {
  return { [`${prefix}from`]: span ? urlTime(span[0]) : "", [`${prefix}to`]: span ? urlTime(span[1]) : "" };
}

/**
 * @param {ViewState} state
 * @param {string} [prefix]
 * @returns {Span | undefined}
 */
function rangeOf(state, prefix = "") {
  const [from, to] = ["from", "to"].map((key) =>
    state.get(prefix + key).endsWith("Z") ? Date.parse(state.get(prefix + key)) / 1000 : NaN,
  );
  return from >= 0 && from < to ? [from, to] : undefined;
}

/** @param {ViewState} state */
function spanSeconds(state, span = state.get("span")) {
  return Math.min(parseDuration(span) || parseDuration(state.defaults.span), LONGEST_SPAN);
}

/**
 * Up to now, or to the JVM's exit.
 * @param {Page} page
 * @param {Target | undefined} target
 * @param {number} [seconds]
 * @returns {Span}
 */
function latestRange(page, target, seconds = spanSeconds(page.state)) {
  const end = Math.min(Math.floor(page.now()), target?.exited_at ? Math.ceil(target.exited_at) : Infinity);
  return [end - seconds, end];
}

/**
 * What makes the URL's times absolute, and none of them future. One that is no time stays.
 * @param {Page} page
 * @returns {Changes}
 */
function absoluteTimes(page) {
  const { state } = page;
  const now = page.now();
  const latest = latestRange(page, page.target());
  const times = TIME_KEYS.map((key) => Math.min(parseTime(state.get(key), now), now));
  for (const at of hasBase(state) ? [0, 2] : [0]) {
    if (!state.get(TIME_KEYS[at + 1]))
      times[at + 1] = times[at] < latest[1] || !state.get(TIME_KEYS[at]) ? latest[1] : now;
    if (!state.get(TIME_KEYS[at])) times[at] = times[at + 1] - spanSeconds(state);
  }
  const changes = TIME_KEYS.map((key, at) => [key, Number.isFinite(times[at]) ? urlTime(times[at]) : state.get(key)]);
  return Object.fromEntries(changes.filter(([key, value]) => value !== state.get(key)));
}

/**
 * @param {Page} page
 * @param {string} prefix
 * @param {boolean} isEnd
 * @param {string} text
 * @param {HTMLInputElement} field
 */
function enterTime(page, prefix, isEnd, text, field) {
  const { state } = page;
  const now = Math.floor(page.now());
  const old = rangeOf(state, prefix);
  const time = Math.min(parseTime(text || "now", now, old?.[Number(isEnd)]), now);
  const length = old ? old[1] - old[0] : spanSeconds(state);
  // A start that is counted from now, or that has passed the end, means until now.
  const end = !old || time >= old[1] || (state.follows && !prefix) || /^(now)?-/.test(text) ? now : old[1];
  /** @type {Span} */
  const span = isEnd ? [old && old[0] < time ? old[0] : time - length, time] : [time, end];
  if (span[0] < span[1]) {
    state.go(rangeChanges(span, prefix));
    field.value = formatTime(time, true);
    return;
  }
  const words = Number.isNaN(time)
    ? "is no time. Write 13:29:10, 2026-01-31 13:29:10, -30s or now."
    : "is not in the past.";
  field.value = old ? formatTime(old[Number(isEnd)], true) : "";
  page.say("range", `“${text}” ${words}`);
}

/**
 * @param {Page} page
 * @param {string} prefix
 */
function rangeFields(page, prefix) {
  const range = rangeOf(page.state, prefix);
  return (prefix ? ["Base from", "Base to"] : ["From", "To"]).map((name, end) =>
    textField(
      name,
      range ? formatTime(range[end], true) : page.state.get(prefix + TIME_KEYS[end]),
      (text, field) => enterTime(page, prefix, end === 1, text, field),
      { class: `time ${prefix ? "base" : ""}` },
    ),
  );
}

/**
 * If the URL's times make no range.
 * @param {Page} page
 */
function badRangeView(page) {
  const { state } = page;
  const prefix = (hasBase(state) ? ["", "base_"] : [""]).find((own) => !rangeOf(state, own));
  if (prefix === undefined) return false;
  const [from, to] = ["from", "to"].map((key) => state.get(prefix + key) || "…");
  const present = { ...rangeChanges(latestRange(page, page.target())), ...NO_COMPARISON };
  return tag(
    "p",
    { class: "note", role: "alert" },
    `This link asks for the time from “${from}” to “${to}”, which is no range of the past. `,
    state.link(present, "Show the present"),
  );
}

/**
 * @param {Page} page
 * @param {Content[]} more
 */
function rangeTools(page, ...more) {
  const { state } = page;
  /** @param {string} span */
  const chooseSpan = (span) => {
    page.sidecar.forget();
    state.go({ span, ...rangeChanges(latestRange(page, page.target(), spanSeconds(state, span))) }, true);
  };
  const refresh = () => chooseSpan(state.get("span"));
  return [
    tag(
      "div",
      { class: "tools" },
      dropDown("How far back", SPANS, state.follows ? state.get("span") : "Chosen range", chooseSpan),
      button("Refresh", refresh),
      rangeFields(page, ""),
      more,
    ),
    page.said("range"),
  ];
}
