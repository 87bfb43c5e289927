// The choice of what a profile is compared with: another time, another JVM, or another release.

const BASE_KEYS = ["base_from", "base_to", "base_target", "base_version"];
const NO_COMPARISON = Object.fromEntries([...BASE_KEYS, "compare", "scale"].map((key) => [key, ""]));
/** @type {[string, string][]} */
const SCALES = [
  ["time", "Scaled to the same time"],
  ["total", "Scaled to the same total"],
];

/** @param {ViewState} state */
function comparesJvms(state) {
  return Boolean(state.get("base_target") || state.get("base_version"));
}

/** @param {ViewState} state */
function hasBase(state) {
  return BASE_KEYS.some((key) => state.get(key));
}

/** @param {ViewState} state */
function awaitsBase(state) {
  return state.get("compare") === "1" && !hasBase(state);
}

/** @param {Page} page */
function baseName({ state, targets }) {
  const target = targets.find(({ id }) => id === state.get("base_target"));
  return target
    ? `${targetName(target)},`
    : state.get("base_version")
      ? `release ${state.get("base_version")}`
      : "the base";
}

/**
 * The base has the same time, or else its last stretch of that length.
 * @param {Page} page
 * @param {string} choice as in the URL
 */
function chooseBase(page, choice) {
  const { state } = page;
  const [[key, value] = []] = new URLSearchParams(choice);
  if (!key || !value) return state.go({ ...NO_COMPARISON, compare: "1" });
  const jvms = page.targets.filter((target) => value === (key === "base_target" ? target.id : target.service_version));
  const [from, to] = rangeOf(state) ?? latestRange(page, page.target());
  const last = latestRange(page, byInterest(jvms)[0], to - from);
  const range = rangeChanges(last[1] < to ? last : [from, to], "base_");
  state.go({ ...NO_COMPARISON, [key]: value, ...range, scale: jvms.length > 1 ? "total" : "" });
}

/** @param {ViewState} state */
function compareButton(state) {
  const isOn = hasBase(state) || awaitsBase(state);
  return button("Compare", () => state.go({ ...NO_COMPARISON, compare: isOn ? "" : "1" }), {
    "aria-pressed": `${isOn}`,
  });
}

/** @param {Page} page */
function comparisonTools(page) {
  const { state } = page;
  if (!hasBase(state) && !awaitsBase(state)) return false;
  const others = byInterest(page.targets).filter((target) => target !== page.target() && target.state !== "refused");
  const versions = new Set(others.map((target) => target.service_version));
  /** @type {[string, string][]} */
  const options = [["", "this JVM at another time"]];
  for (const version of versions) {
    if (version && version !== page.target()?.service_version)
      options.push([queryOf({ base_version: version }), `release ${version}`]);
  }
  for (const target of others) options.push([queryOf({ base_target: target.id }), targetName(target)]);
  return tag(
    "div",
    { class: "tools" },
    tag(
      "label",
      {},
      "with",
      dropDown("Compare with", options, queryOf(state.pick("base_target", "base_version")), (choice) =>
        chooseBase(page, choice),
      ),
    ),
    rangeFields(page, "base_"),
    dropDown("Scale", SCALES, state.get("scale"), (scale) => state.go({ scale })),
    awaitsBase(state) && tag("span", { class: "status" }, "Now drag over the range to compare with."),
  );
}
