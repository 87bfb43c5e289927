// The list of JVMs, and the buttons that control them.

/**
 * @typedef {object} Target
 * @property {string} id
 * @property {number} pid
 * @property {string} service_name
 * @property {string} service_version
 * @property {string} java_version
 * @property {string} state
 * @property {string} reason
 * @property {string} message
 * @property {number | null} exited_at
 * @property {string | null} exit_cause
 * @property {Record<string, {state: string, message: string}>} events
 * @property {{state: string, message: string}} spans
 */

/** @type {Record<string, string>} by their buttons */
const ACTIONS = { Pause: "pause", Resume: "resume", Retry: "resume", Detach: "detach" };
/** @type {Record<string, string>} */
const BAD_ENDS = { oom_killed: "was killed for lack of memory", crashed: "crashed", signal: "was killed by a signal" };
const OF_ONE_JVM = { trace_id: "", span_id: "", paths: "" };

/** @param {Target} target */
function describeExit(target) {
  return `${BAD_ENDS[target.exit_cause ?? ""] ?? "exited"} at ${formatTime(target.exited_at ?? 0)}`;
}

/** @param {Target} target */
function stateName(target) {
  return target.reason === "detached" ? "detached" : target.state;
}

/** @param {Target} target */
function targetName({ service_name, service_version, pid }) {
  return `${service_name}${service_version ? ` ${service_version}` : ""}, pid ${pid}`;
}

/**
 * @param {Target[]} targets
 * @returns {Target[]} those that are profiled first, and those that have exited last, the latest first
 */
function byInterest(targets) {
  const order = ["profiling", "paused", "attaching", "refused", "exited"];
  /** @param {Target} target */
  const rank = (target) => order.indexOf(target.state);
  return [...targets].sort((a, b) => rank(a) - rank(b) || (b.exited_at ?? 0) - (a.exited_at ?? 0));
}

/**
 * A range that has been chosen in a running JVM stays, so that a spike can be looked for in the next one.
 * @param {Page} page
 * @param {Target} target
 */
function chooseTarget(page, target) {
  const { state } = page;
  const shown = page.target();
  const range = rangeOf(state);
  const staysThere = !state.follows && range && shown && !shown.exited_at && (target.exited_at ?? Infinity) > range[0];
  const times = staysThere ? {} : rangeChanges(latestRange(page, target));
  if (target !== shown) state.go({ target: target.id, ...times, ...NO_COMPARISON, ...OF_ONE_JVM }, !staysThere);
}

/**
 * @param {Page} page
 * @param {Target} target
 * @param {string} label
 */
async function control(page, target, label) {
  const answer = await page.act(
    `control ${target.id}`,
    "POST",
    `api/v1/targets/${encodeURIComponent(target.id)}/${ACTIONS[label]}`,
  );
  const after = page.targets.find(({ id }) => id === target.id) ?? target;
  const isStillRefused = ACTIONS[label] === "resume" && after.state === "refused";
  const words =
    answer.problem ?? (isStillRefused ? `It was tried again at ${formatTime(page.now())}, and is still refused.` : "");
  page.say(`${target.id} ${stateName(after)}`, words);
}

/**
 * @param {Page} page
 * @param {Target} target
 */
function targetRow(page, target) {
  /** @type {Record<string, string[]>} */
  const possible = {
    profiling: ["Pause", "Detach"],
    paused: ["Resume", "Detach"],
    detached: ["Resume"],
    refused: target.pid ? ["Retry"] : [],
  };
  const disabled = page.isActing(`control ${target.id}`);
  const faulty = Object.entries(target.events).filter(([, { state }]) => ["unavailable", "partial"].includes(state));
  const hasExited = target.state === "exited";
  const remarks = hasExited
    ? [`It ${describeExit(target)}`]
    : [target.message, ...faulty.map(([name, event]) => `${name}: ${event.message}`)];
  const facts = [target.service_version, `pid ${target.pid}`, target.java_version && `Java ${target.java_version}`];
  return tag(
    "li",
    { key: target.id },
    button(target.service_name, () => chooseTarget(page, target), {
      "aria-pressed": `${target === page.target()}`,
    }),
    tag("span", { class: "status" }, facts.filter(Boolean).join(", ")),
    tag(
      "span",
      { class: `state ${page.lost ? "" : target.state}` },
      page.lost && !hasExited ? "unknown" : stateName(target),
    ),
    tag(
      "span",
      { class: `remarks ${BAD_ENDS[target.exit_cause ?? ""] ? "more" : ""}` },
      remarks.filter(Boolean).map(sentence).join(" "),
    ),
    (possible[stateName(target)] ?? []).map((label) =>
      button(label, () => control(page, target, label), {
        "aria-disabled": disabled && "true",
        ...(disabled && { click: undefined }),
      }),
    ),
    page.said(`${target.id} ${stateName(target)}`),
  );
}

/** @param {Page} page */
function targetsView(page) {
  const [running, exited] = [false, true].map((wanted) =>
    page.targets.filter(({ state }) => (state === "exited") === wanted),
  );
  // The last one to exit may be what someone has come for.
  const inSight = byInterest(exited).filter(
    (target, index) => target === page.target() || (index === 0 && BAD_ENDS[target.exit_cause ?? ""]),
  );
  const others = byInterest(exited).filter((target) => !inSight.includes(target));
  /** @param {Target[]} targets */
  const list = (targets) =>
    tag(
      "ul",
      {},
      targets.map((target) => targetRow(page, target)),
    );
  return tag(
    "section",
    { id: "targets", "aria-label": "JVMs" },
    list([...running, ...inSight]),
    others.length > 0 &&
      tag(
        "details",
        {},
        tag(
          "summary",
          {},
          `${formatCount(others.length, inSight.length ? "more JVM" : "JVM")} that ${others.length > 1 ? "have" : "has"} exited`,
        ),
        list(others),
      ),
  );
}

/**
 * Why the JVM has nothing to tell about the present, if that is so.
 * @param {Target} target
 */
function whyNotNow(target) {
  /** @type {Record<string, string>} */
  const words = {
    paused: "This JVM is paused. Press Resume to go on.",
    detached: "This JVM is detached. Press Resume to go on.",
    attaching: "This JVM is not attached yet.",
    refused: "This JVM is not being profiled; its row says why.",
    exited: `This JVM ${describeExit(target)}.`,
  };
  return words[stateName(target)];
}
