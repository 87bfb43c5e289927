// What is wrong, with a link to the evidence, above an overview of all timelines.

/**
 * @typedef {object} Finding
 * @property {string} kind
 * @property {string} severity
 * @property {string} message
 * @property {string} advice
 * @property {string} evidence
 * @property {string} target
 * @property {string | null} code
 * @property {number} from
 * @property {number} to
 */

/** @type {Record<string, string>} where the kind's own words will not do */
const FINDING_TITLES = {
  offheap_leak: "Off-heap leak",
  cpu_throttling: "CPU throttling",
  gc_pauses: "GC pauses",
  near_memory_limit: "Near the memory limit",
};

/**
 * The evidence is a URL of the sidecar, and the page has a view for each of those.
 * @param {Page} page
 * @param {Finding} finding
 * @returns {Changes}
 */
function evidenceChanges(page, finding) {
  const { pathname, searchParams } = new URL(finding.evidence, location.origin);
  const name = pathname.slice(pathname.lastIndexOf("/") + 1);
  /** @param {string} key */
  const given = (key) => searchParams.get(key) ?? "";
  const fresh = { ...FRESH_VIEW, ...Object.fromEntries(FILTER_KEYS.map((key) => [key, ""])) };
  const range = rangeChanges([Number(given("from")), Number(given("to"))]);
  const common = { ...fresh, ...NO_COMPARISON, ...OF_ONE_JVM, ...range, target: finding.target };
  if (pathname.startsWith("/api/")) return { ...common, tab: name };
  const event = page.types.find(({ profile }) => profile === name)?.name ?? name;
  const view = given("format") === "threads" ? "stacks" : "";
  return {
    ...common,
    tab: "profile",
    event,
    view,
    state: given("state"),
    include: given("include"),
    search: finding.code ?? "",
  };
}

/**
 * @param {Page} page
 * @param {Finding} finding
 */
function findingView(page, finding) {
  const { kind, severity, code } = finding;
  const target = page.targets.find(({ id }) => id === finding.target);
  const title = FINDING_TITLES[kind] ?? sentence(kind.replaceAll("_", " ")).slice(0, -1);
  const [before, ...after] = code ? finding.message.split(code) : [finding.message];
  return tag(
    "li",
    { class: `finding ${severity}`, "data-kind": kind },
    tag(
      "h3",
      {},
      page.state.link(evidenceChanges(page, finding), title),
      tag("span", { class: `state ${severity}` }, severity),
      tag(
        "span",
        { class: "status" },
        target && target !== page.target() && `${targetName(target)}, `,
        formatPeriod(finding.from, finding.to),
      ),
    ),
    tag("p", {}, before, after.length > 0 && [tag("strong", {}, code ?? ""), after.join(code ?? "")]),
    tag("p", { class: "status" }, finding.advice),
  );
}

/** @param {Page} page */
function findingsView(page) {
  const { state } = page;
  const target = state.get("target");
  /** @type {(of: string) => Answer<Finding[]>} */
  const ask = (of) =>
    page.sidecar.ask(
      "api/v1/findings",
      { target: of, ...state.pick("from", "to") },
      { topic: state.follows ? `findings of ${of}` : undefined },
    );
  /** @param {Finding[]} findings */
  const list = (findings) =>
    tag(
      "ul",
      { class: "findings" },
      findings.map((finding) => findingView(page, finding)),
    );
  const elsewhere = (page.targets.length > 1 && ask("").value?.filter((finding) => finding.target !== target)) || [];
  return [
    rangeTools(
      page,
      state.follows &&
        page.target()?.state === "profiling" &&
        tag("span", { class: "status" }, "It follows the present."),
    ),
    titled(
      "Findings",
      page.aboutTarget(ask(target), (findings, headers) =>
        findings.length
          ? [list(findings), tag("p", { class: "status" }, `These cover the time ${coveredBy(headers)}.`)]
          : emptiness(`Nothing wrong was found ${coveredBy(headers)}.`),
      ),
    ),
    elsewhere.length > 0 && titled("In other JVMs", list(elsewhere)),
    titled(
      "Overview",
      timelinesView(page, (course) => [
        memoryTrack(course, false),
        ...pauseTracks(course, false),
        ...eventTracks(page, course),
      ]),
    ),
  ];
}
