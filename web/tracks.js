// What the timelines show: each event, the pauses, the throttling and the resident memory.

/**
 * @typedef {object} Step
 * @property {number} start
 * @property {number} end
 * @property {Record<string, {weight: number, count: number, sampled_seconds: number}>} totals
 * @property {Record<string, number>} paused_seconds
 *
 * @typedef {{name: string, resident_bytes: number}} Region
 * @typedef {{time: number, resident_bytes: number, limit_bytes: number | null, container_bytes: number | null, regions: Region[]}} Account
 * @typedef {{axis: Span, steps: Answer<Step[]>, accounts: () => Answer<{series: Account[]}>}} Course a JVM over time
 */

// These have the same classes, so a filter by one holds for both.
const RELATED_EVENTS = [
  ["lock", "holders"],
  ["alloc", "live"],
];
const FEWEST_STEPS = 200;
const SHORTEST_STEP = 0.25; // a sliver of time has too few samples to give a rate
const REGION_COLOURS = [
  "#4c8dd8",
  "#59b3a9",
  "#8bc34a",
  "#b39ddb",
  "#d4b106",
  "#ef8a3c",
  "#e2605f",
  "#a1887f",
  "#9aa5b4",
];

/**
 * Longer axes are asked for less often, and in longer steps.
 * @param {Page} page
 * @param {Span} wanted
 * @returns {Course}
 */
function askCourse(page, wanted) {
  const target = page.state.get("target");
  const topic = `timeline of ${target}`;
  const first = /** @type {Answer<Step[]>} */ (page.sidecar.last(topic)).value?.[0]?.start;
  /** @type {Span} */
  const axis = [first !== undefined && first < wanted[1] ? Math.max(first, wanted[0]) : wanted[0], wanted[1]];
  const grain = 2 ** Math.floor(Math.log2(Math.max((axis[1] - axis[0]) / FEWEST_STEPS, 1)));
  const [from, end] = wanted.map((time) => Math.max(Math.floor(time / grain) * grain, 0));
  const to = first !== undefined && axis[1] === page.polledAt && grain > POLL_SECONDS ? end : axis[1];
  const range = { target, from: `${from}`, to: to.toFixed(3) };
  return {
    axis,
    steps: page.sidecar.ask("api/v1/timeline", { ...range, step: `${grain}s` }, { topic }),
    accounts: () => page.sidecar.ask("api/v1/memory", range, { topic: `memory of ${target}` }),
  };
}

/**
 * @param {Answer<unknown>} answer
 * @param {string} words for one that has come
 */
function unlessMissing(answer, words) {
  return answer.value ? words : !answer.problem ? "" : answer.isLost ? "unknown" : "no history";
}

/**
 * @param {Course} course
 * @param {(step: Step) => number[]} amounts
 * @returns {Bar[]} of amounts for each second
 */
function ratesOf({ steps }, amounts) {
  const long = (steps.value ?? []).filter(({ start, end }) => end - start >= SHORTEST_STEP);
  return long.map((step) => ({ ...step, heights: amounts(step).map((amount) => amount / (step.end - step.start)) }));
}

/**
 * @param {EventType} type
 * @param {number} height a weight for each second, or of a snapshot
 */
function formatHeight(type, height) {
  if (type.unit !== "nanoseconds") return `${formatValue(height, type.unit)}${type.snapshot ? "" : "/s"}`;
  const count = Number((height / 1e9).toPrecision(height < 1e9 ? 2 : 3));
  return `${count} ${type.name === "cpu" ? "core" : "thread"}${count === 1 ? "" : "s"}`;
}

/**
 * @param {ViewState} state
 * @param {string} event
 * @returns {Changes}
 */
function eventChanges(state, event) {
  const last = state.get("event");
  const isRelated = RELATED_EVENTS.some((events) => events.includes(event) && events.includes(last));
  const view = last === THREAD_DUMP && event !== last && { view: "" };
  return {
    tab: "profile",
    event,
    ...view,
    ...(event !== last && { zoom: "", state: "", ...(!isRelated && { include: "" }) }),
  };
}

/**
 * @param {Page} page
 * @param {Course} course
 * @param {(type: EventType) => boolean} [isWanted]
 * @returns {Track[]}
 */
function eventTracks(page, course, isWanted = () => true) {
  const types = page.types.filter((type) => isWanted(type) && isEventOn(page, type.name));
  return types.map((type) => {
    /** @param {Step} step */
    const heightOf = ({ totals: { [type.name]: total }, start, end }) =>
      !total
        ? 0
        : type.snapshot
          ? total.weight
          : end - start < SHORTEST_STEP
            ? 0
            : total.weight / total.sampled_seconds;
    return {
      name: type.name,
      title: type.title,
      changes: eventChanges(page.state, type.name),
      colours: ["var(--bars)"],
      bars: (course.steps.value ?? []).map((step) => ({ ...step, heights: [heightOf(step)] })),
      format: (height) => formatHeight(type, height),
      nothing: unlessMissing(course.steps, "no samples"),
    };
  });
}

/**
 * @param {Course} course
 * @param {boolean} isTall
 * @returns {Track[]}
 */
function pauseTracks(course, isTall) {
  const kinds = { Pauses: ["gc", "safepoint"], Throttling: ["throttled"] };
  return Object.entries(kinds).map(([title, own]) => ({
    name: title.toLowerCase(),
    title,
    changes: { tab: "pauses" },
    colours: ["var(--pauses)", "var(--safepoints)"].slice(0, own.length),
    bars: ratesOf(course, (step) => own.map((kind) => step.paused_seconds[kind] ?? 0)),
    format: (share) => `${Number((100 * share).toPrecision(2))}% of the time`,
    nothing: unlessMissing(course.steps, "none"),
    isTall,
  }));
}

/**
 * An account holds until the next one, but only while the JVM was being sampled.
 * @param {Course} course
 * @param {boolean} isTall
 * @returns {Track}
 */
function memoryTrack(course, isTall) {
  const answer = course.accounts();
  const series = answer.value?.series ?? [];
  /** @type {Span[]} */
  const sampled = [];
  for (const { start, end } of course.steps.value ?? []) {
    const last = sampled.at(-1);
    if (last && start <= last[1] + 0.01) last[1] = end;
    else sampled.push([start, end]);
  }
  const bars = series.map(({ time, regions }, index) => ({
    start: time,
    end: Math.min(series[index + 1]?.time ?? Infinity, sampled.find(([, end]) => end >= time)?.[1] ?? time),
    heights: regions.map((region) => region.resident_bytes),
  }));
  return {
    name: "memory",
    title: "Resident memory",
    changes: { tab: "memory" },
    colours: REGION_COLOURS,
    bars,
    format: showBytes,
    nothing: unlessMissing(answer, "no account"),
    limit: series.at(-1)?.limit_bytes ?? undefined,
    isTall,
  };
}

/**
 * In the JVM that is shown.
 * @param {Page} page
 * @param {string} name
 */
function isEventOn(page, name) {
  return !["off", "unavailable"].includes(page.target()?.events[name]?.state ?? "off");
}
