// Tracks over one axis of time. Dragging, or the arrow keys, choose a range.

/**
 * @typedef {{start: number, end: number, heights: number[]}} Bar
 * @typedef {object} Track
 * @property {string} name
 * @property {string} title
 * @property {Changes} changes what a click on its title does
 * @property {string[]} colours one for each height of a bar, from the bottom
 * @property {Bar[]} bars
 * @property {(height: number) => string} format
 * @property {string} nothing what it says if it has no height
 * @property {number} [limit]
 * @property {boolean} [isTall]
 *
 * @typedef {{span: Span, isBase: boolean}} Proposal a range that is being chosen
 */

const KEY_STEPS = 50;
const SHORTEST_DRAG = 3;
const DRAWN_WIDTH = 1000;
const TICK_SECONDS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200];

/**
 * What the axis could show: the span up to the present, and the chosen ranges wherever they are.
 * @param {Page} page
 * @returns {Span}
 */
function wantedAxis(page) {
  const { state } = page;
  const span = spanSeconds(state);
  const present = page.target()?.exited_at ?? page.polledAt;
  const chosen = [rangeOf(state), comparesJvms(state) ? undefined : rangeOf(state, "base_")].flatMap(
    (range) => range ?? [],
  );
  const end = Math.min(present, Math.max(...chosen) + span);
  return [Math.min(end - span, ...chosen), end];
}

/**
 * @param {Span} axis
 * @param {number} time
 */
function shareOf([start, end], time) {
  return Math.min(Math.max((time - start) / (end - start), 0), 1);
}

/**
 * @param {Span} axis
 * @param {number} time
 */
function placeAt(axis, time) {
  return `left: ${(100 * shareOf(axis, time)).toFixed(3)}%`;
}

/** @param {Bar} bar */
function heightOfBar({ heights }) {
  return heights.reduce((sum, height) => sum + height, 0);
}

/**
 * @param {Track} track
 * @param {Span} axis
 * @param {number} top
 */
function drawTrack({ bars, colours, limit }, axis, top) {
  /** @param {number} height */
  const y = (height) => (100 - (100 * height) / top).toFixed(1);
  const layers = colours.map((colour, layer) => {
    const boxes = bars.map(({ start, end, heights }) => {
      const below = heightOfBar({ start, end, heights: heights.slice(0, layer) });
      const [left, right] = [start, end].map((time) => DRAWN_WIDTH * shareOf(axis, time));
      const box = `M${left.toFixed(2)} ${y(below)}V${y(below + heights[layer])}H${Math.max(right, left + 1).toFixed(2)}V${y(below)}z`;
      return heights[layer] > 0 ? box : "";
    });
    return tag("path", { d: boxes.join(""), fill: colour });
  });
  const line = limit !== undefined && tag("path", { class: "limit", d: `M0 ${y(limit)}H${DRAWN_WIDTH}` });
  return tag("svg", { viewBox: `0 0 ${DRAWN_WIDTH} 100`, preserveAspectRatio: "none" }, layers, line);
}

/**
 * @param {Page} page
 * @param {Span} axis
 * @param {Track} track
 * @param {PointerEvent & {currentTarget: HTMLElement}} down
 */
function drag(page, axis, track, down) {
  if (down.button !== 0) return;
  const element = down.currentTarget;
  const { left, width } = element.getBoundingClientRect();
  const unit = axis[1] - axis[0] > width / 4 ? 1 : 0.1;
  /** @param {number} x */
  const timeAt = (x) => Math.round((axis[0] + shareOf([left, left + width], x) * (axis[1] - axis[0])) / unit) * unit;
  const isBase =
    page.state.get("tab") === "profile" && !comparesJvms(page.state) && (awaitsBase(page.state) || down.shiftKey);
  page.heldAxis = axis;
  element.setPointerCapture(down.pointerId);
  element.onpointermove = (move) => {
    const [from, to] = [down.clientX, move.clientX].sort((a, b) => a - b);
    const isRange = to - from >= SHORTEST_DRAG && timeAt(from) < timeAt(to);
    page.propose(isRange ? { span: [timeAt(from), timeAt(to)], isBase } : undefined);
  };
  element.onlostpointercapture = () => {
    element.onpointermove = null;
    commitProposal(page, track);
  };
}

/**
 * @param {Page} page
 * @param {Track} track
 */
function commitProposal(page, { changes }) {
  const { proposal, state } = page;
  page.proposal = page.heldAxis = undefined;
  const range = proposal && rangeChanges(proposal.span, proposal.isBase ? "base_" : "");
  // On the overview, a range is chosen for the findings.
  const staysHere = range && changes.tab !== state.get("tab");
  state.go({ ...(!staysHere && changes), ...range, ...(proposal?.isBase && { compare: "" }) });
}

/**
 * @param {Page} page
 * @param {Span} axis
 * @param {Track} track
 * @param {KeyboardEvent} event
 */
function pressOnTrack(page, axis, track, event) {
  const step = (axis[1] - axis[0]) / KEY_STEPS;
  const move = { ArrowLeft: -step, ArrowRight: step }[event.key];
  if (event.key === "Enter") commitProposal(page, track);
  if (move === undefined) return;
  event.preventDefault();
  const range = rangeOf(page.state);
  const isInside = range && range[0] > axis[0] && range[1] <= axis[1];
  const [from, to] = page.proposal?.span ?? (isInside ? range : [axis[1] - 5 * step, axis[1]]);
  const start = event.shiftKey ? from : Math.min(Math.max(from + move, axis[0]), axis[1] - (to - from));
  const end = event.shiftKey ? Math.min(Math.max(to + move, from + step), axis[1]) : start + to - from;
  page.heldAxis = axis;
  page.propose({ span: [start, end], isBase: page.state.get("tab") === "profile" && awaitsBase(page.state) });
}

/**
 * @param {Page} page
 * @param {Span} axis
 * @param {Track} track
 */
function trackView(page, axis, track) {
  const { state } = page;
  const bars = track.bars.filter(({ start, end }) => end > axis[0] && start < axis[1]);
  const peak = bars.reduce((most, bar) => Math.max(most, heightOfBar(bar)), 0);
  const isChosen = track.changes.event === state.get("event") && state.get("tab") === "profile";
  const handlers = {
    class: `track ${track.isTall && peak > 0 ? "tall" : ""}`,
    tabindex: "0",
    role: "application",
    "aria-label": `${track.title} over time. The arrow keys move a range, with Shift they resize it, and Enter chooses it.`,
    pointerdown: (/** @type {never} */ down) => drag(page, axis, track, down),
    keydown: (/** @type {never} */ event) => pressOnTrack(page, axis, track, event),
    blur: () => page.proposal && page.propose((page.heldAxis = undefined)),
  };
  return tag(
    "div",
    { class: "timeline", key: track.name, "data-track": track.name },
    button(track.title, () => state.go(track.changes), { "aria-pressed": `${isChosen}` }),
    tag("div", handlers, drawTrack({ ...track, bars }, axis, 1.08 * Math.max(peak, track.limit ?? 0) || 1)),
    tag(
      "span",
      { class: "status" },
      peak > 0 ? `up to ${track.format(peak)}` : track.nothing,
      track.limit !== undefined && ` of ${track.format(track.limit)}`,
    ),
  );
}

/**
 * The chosen ranges and the exits of the service's JVMs lie over all tracks.
 * @param {Page} page
 * @param {Span} axis
 */
function overlayView(page, axis) {
  const { state, proposal } = page;
  const showsBase = state.get("tab") === "profile" && !comparesJvms(state);
  const bands = Object.entries({
    range: proposal?.isBase === false ? proposal.span : rangeOf(state),
    base: proposal?.isBase ? proposal.span : showsBase ? rangeOf(state, "base_") : undefined,
  }).map(([name, span]) => {
    const width = span ? shareOf(axis, span[1]) - shareOf(axis, span[0]) : 0;
    const isMost = width > 0.9 ? "most" : "";
    return (
      span &&
      width > 0 &&
      tag("div", { class: `band ${name} ${isMost}`, style: `${placeAt(axis, span[0])}; width: ${100 * width}%` })
    );
  });
  const namesakes = page.targets.filter((target) => target.service_name === page.target()?.service_name);
  const exits = namesakes.map((target) => {
    const time = target.exited_at ?? NaN;
    const isOwn = target === page.target();
    const words = `${isOwn ? "It " : `pid ${target.pid} `}${describeExit(target)}`;
    const side = shareOf(axis, time) > 0.5 ? "late" : "";
    return (
      time >= axis[0] &&
      time <= axis[1] &&
      tag("div", { class: `exit ${side} ${isOwn ? "own" : ""}`, style: placeAt(axis, time) }, tag("span", {}, words))
    );
  });
  return tag("div", { class: "overlay" }, bands, exits);
}

/** @param {Span} axis */
function axisView(axis) {
  const least = (axis[1] - axis[0]) / (formatTime(axis[0]).includes(" ") ? 3 : 6);
  const step = TICK_SECONDS.find((seconds) => seconds >= least) ?? Math.ceil(least / DAY) * DAY;
  const zone = new Date(axis[0] * 1000).getTimezoneOffset() * 60;
  const ticks = [];
  for (let time = Math.ceil((axis[0] - zone) / step) * step + zone; time <= axis[1]; time += step) {
    ticks.push(tag("span", { style: placeAt(axis, time) }, formatTime(time)));
  }
  return tag("div", { class: "axis status" }, ticks);
}

/**
 * @param {Page} page
 * @param {(history: Course) => (Track | false)[]} chooseTracks
 */
function timelinesView(page, chooseTracks) {
  const course = askCourse(page, wantedAxis(page));
  const axis = page.heldAxis ?? course.axis;
  const tracks = chooseTracks(course).flatMap((track) => (track ? trackView(page, axis, track) : []));
  return tag(
    "div",
    { class: "timelines", "data-axis": axis.join(" ") },
    tracks,
    overlayView(page, axis),
    axisView(axis),
  );
}
