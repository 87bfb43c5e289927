// The profile of one event in the chosen range, with its filters and its downloads.

/** @typedef {{name: string, title: string, profile: string, unit: string, snapshot: boolean}} EventType */

const DOWNLOADS = { html: "html", svg: "svg", pprof: "pb.gz", jfr: "jfr", collapsed: "collapsed", flat: "txt" };
const FILTER_KEYS = ["thread", "include", "endpoint", "slower_than", "state", "idle"];
/** @type {Record<string, string>} */
const CHIPS = {
  include: "Only stacks with",
  endpoint: "Only the endpoint",
  slower_than: "Only requests over",
  state: "Only the state",
};
const THREAD_DUMP = "threads";
const LISTED_STACKS = "100";
const LISTED_LOCKS = 3;

/**
 * @param {Page} page
 * @param {string} event
 */
function profileName(page, event) {
  return encodeURIComponent(page.types.find(({ name }) => name === event)?.profile ?? event);
}

/**
 * The screen and the downloads ask with the same parameters.
 * @param {ViewState} state
 * @returns {Record<string, string>}
 */
function profileQuery(state) {
  return {
    ...state.pick("target", "from", "to", ...BASE_KEYS, ...FILTER_KEYS),
    endpoint: state.get("endpoint") && `=${state.get("endpoint")}`,
    idle: state.get("event") === "wall" && state.get("idle") !== "1" ? "false" : "",
    scale: hasBase(state) ? state.get("scale") : "",
  };
}

/**
 * @param {ViewState} state
 * @param {string} path
 * @param {Record<string, string>} query
 */
function downloadsView(state, path, query) {
  const opening = queryOf(state.pick(...VIEWER_KEYS));
  /** @type {Record<string, Record<string, string>>} */
  const looks = { html: { opening }, svg: { reverse: state.get("reverse") } };
  const formats = Object.entries(DOWNLOADS).filter(([format]) => format !== "jfr" || !query.base_from);
  const links = formats.map(([format, extension]) =>
    tag(
      "a",
      {
        key: format,
        href: sidecarUrl(path, { ...query, ...looks[format], format }),
        download: `${path.split("/").at(-1)?.replace("profile", "cpu")}.${extension}`,
      },
      format,
    ),
  );
  return tag("span", { class: "downloads status" }, "Download", links);
}

/**
 * @param {Page} page
 * @param {string} lock
 */
function holdersLink(page, lock, label = "Who held it?") {
  return page.state.link(
    {
      ...eventChanges(page.state, "holders"),
      include: lock,
      thread: "",
      endpoint: "",
      slower_than: "",
      view: "",
      search: "",
    },
    label,
  );
}

/**
 * @param {Page} page
 * @param {string} event
 * @param {Record<string, string>} query
 * @param {Content} remark on the filters
 */
function loadedViewer(page, event, query, remark) {
  const { state } = page;
  const path = `debug/pprof/${profileName(page, event)}`;
  /** @type {Record<string, string>} */
  const moreViews = {
    ...(event.endsWith("lock") && { waits: "Waits" }),
    ...(!query.base_from && { stacks: "Stacks" }),
  };
  const { view } = chosenView(state, moreViews);
  /** @type {Answer<ProfileData>} */
  const answer = page.sidecar.ask(path, { ...query, format: "json" }, { topic: page.topicOf(path, query) });
  page.awaitsSamples = Boolean(answer.problem) || answer.value?.total === 0;
  /** @param {string} lock */
  const lockLink = (lock) => event === "lock" && holdersLink(page, lock);
  /** @type {() => Answer<string>} */
  const askStacks = () =>
    page.sidecar.ask(path, { ...query, format: "threads", threads: "true", limit: LISTED_STACKS });
  const shown = page.aboutTarget(answer, (data) => {
    const tree = treeOf(data);
    const locks = event === "lock" ? data.waits_by_class.slice(0, LISTED_LOCKS) : [];
    return [
      summaryView(tree, baseName(page)),
      remark,
      notesView(tree),
      locks.length > 0 &&
        tag(
          "p",
          { class: "guide" },
          "See who held",
          locks.map(({ name }) => holdersLink(page, name, name)),
        ),
      view === "stacks" && data.total > 0
        ? answered(askStacks(), (text) => stacksView(text, state.get("search")))
        : viewerBody(state, tree, view, lockLink),
    ];
  });
  return tag(
    "div",
    { id: "viewer" },
    viewerTools(state, moreViews, !answer.problem && downloadsView(state, path, query)),
    shown,
  );
}

/**
 * The summary stands for the text's heading.
 * @param {string} text
 * @param {string} search
 */
function stacksView(text, search) {
  const matches = matcherFor(search);
  const stacks = text.trim().split("\n\n").slice(1);
  return [
    `${stacks.length}` === LISTED_STACKS && tag("p", { class: "status" }, `These are the first ${LISTED_STACKS}.`),
    stacks.map((stack) =>
      tag(
        "pre",
        {},
        stack.split(/(?<=\n)/).map((line) => (matches(line) ? tag("mark", {}, line) : line)),
      ),
    ),
  ];
}

/**
 * @param {string} filter
 * @param {{count: number, kept: number} | undefined} threads
 */
function threadsRemark(filter, threads) {
  if (!filter || !threads) return false;
  const hint =
    threads.kept === 0 && !filter.includes("*") ? ` It must be a whole name; *${filter}* finds a part of one.` : "";
  return tag(
    "p",
    { class: "status" },
    `The filter keeps ${showCount(threads.kept)} of ${formatCount(threads.count, "thread name")}.${hint}`,
  );
}

/** @param {Page} page */
function profileView(page) {
  const { state } = page;
  const event = state.get("event");
  const ofThreads = state.pick("target", "from", "to", "thread");
  const path = `api/v1/thread-names/${profileName(page, event)}`;
  /** @type {Answer<{count: number, kept: number, names: string[]}>} */
  const { value: threads } = page.sidecar.ask(path, ofThreads, { topic: page.topicOf(path, ofThreads) });
  const chips = Object.entries(CHIPS).map(
    ([key, words]) =>
      state.get(key) &&
      button(`${words} ${state.get(key)}`, () => state.go({ [key]: "" }), {
        class: "chip",
        title: "Remove this filter",
      }),
  );
  return [
    timelinesView(page, (course) => eventTracks(page, course)),
    rangeTools(
      page,
      textField("Thread name", state.get("thread"), (thread) => state.go({ thread }), { list: "thread-names" }),
      tag(
        "datalist",
        { id: "thread-names" },
        threads?.names.map((name) => tag("option", { value: name })),
      ),
      compareButton(state),
      button("Thread dump", () => state.go({ ...eventChanges(state, THREAD_DUMP), view: "stacks" }), {
        "aria-pressed": `${event === THREAD_DUMP}`,
      }),
      event === "wall" &&
        checkbox("Idle threads", state.get("idle") === "1", (on) => state.go({ idle: on ? "1" : "" })),
      chips,
    ),
    comparisonTools(page),
    loadedViewer(page, event, profileQuery(state), threadsRemark(state.get("thread"), threads)),
  ];
}
