// One profile, with its views and its search. A report has nothing else; the page puts it under the timelines.

const METHOD_KEYS = ["method", "callers_zoom", "callees_zoom", "callers_sort", "callees_sort", "lines_sort"];
const VIEWER_KEYS = ["view", "reverse", "search", "zoom", "sort", "own", ...METHOD_KEYS];
const FRESH_VIEW = Object.fromEntries(VIEWER_KEYS.map((key) => [key, ""]));
const VIEWER_DEFAULTS = { view: "flame", reverse: "0", own: "0" };

/** @type {WeakMap<ProfileData, CallTree>} */
const trees = new WeakMap();

/** @param {ProfileData} data */
function treeOf(data) {
  const tree = trees.get(data) ?? new CallTree(data);
  trees.set(data, tree);
  return tree;
}

/**
 * @param {ProfileData} data
 * @param {number} from
 * @param {number} to
 * @param {number | undefined} samples
 * @param {Intervals | undefined} intervals
 */
function describeCoverage(data, from, to, samples, intervals) {
  if (to === 0) return "at a time that the file does not give";
  const when = /^inuse|^goroutine/.test(data.value) ? `at ${formatTime(to)}` : formatPeriod(from, to);
  const rates = intervals
    ? [intervals.finest, intervals.coarsest].map((each) => formatValue(each, intervals.unit))
    : [];
  const rate = intervals ? `, one every ${[...new Set(rates)].join(" to ")}` : "";
  return samples === undefined ? when : `${when} (${formatCount(samples, "sample")}${rate})`;
}

/**
 * @param {CallTree} tree
 * @param {string} [baseName]
 */
function summaryView(tree, baseName = "the base") {
  const { data } = tree;
  const { estimate } = tree.keep("root", () => tree.root(false));
  const { base_from: from, base_to: to } = data;
  const hasGaps = data.sampled_seconds > 0 && data.sampled_seconds < 0.95 * (data.to - data.from) - 0.1;
  return tag(
    "p",
    { class: "summary" },
    tag("strong", {}, formatAmount(data.total, data.unit, data.value)),
    ` ${estimate.errorText(data)} ${describeCoverage(data, data.from, data.to, data.samples, data.intervals)}`,
    hasGaps && `, of which ${formatSeconds(data.sampled_seconds)} were sampled`,
    from !== undefined &&
      to !== undefined && [
        "; ",
        estimate.changeLabel(data),
        ` against ${baseName} ${describeCoverage(data, from, to, data.base_samples, data.base_intervals)}.`,
      ],
  );
}

/** @param {CallTree} tree */
function notesView(tree) {
  const colours =
    "The base is scaled to match. Red has grown, blue has shrunk, and grey or ~ is within noise. What has gone is in Methods.";
  return [tree.compares && tag("p", { class: "status" }, colours), tree.data.notes.map((text) => note(sentence(text)))];
}

/**
 * @param {ViewState} state
 * @param {Record<string, string>} moreViews labels by value
 */
function chosenView(state, moreViews) {
  /** @type {Record<string, string>} */
  const views = { flame: "Flame graph", tree: "Call tree", methods: "Methods", ...moreViews };
  if (state.get("method")) views.method = "One method";
  return { views, view: Object.hasOwn(views, state.get("view")) ? state.get("view") : "flame" };
}

/**
 * These do not wait for the profile, so they stay where they are while it loads.
 * @param {ViewState} state
 * @param {Record<string, string>} moreViews
 * @param {Content[]} more
 */
function viewerTools(state, moreViews, ...more) {
  const { views, view } = chosenView(state, moreViews);
  const isGraph = view === "flame" || view === "tree";
  const input = (/** @type {{target: HTMLInputElement}} */ { target }) => state.replace({ search: target.value });
  const name = "Search frames";
  return tag(
    "div",
    { class: "tools" },
    choiceButtons("View", views, view, (chosen) => state.go({ view: chosen })),
    view === "methods"
      ? checkbox("Own code", state.get("own") === "1", (on) => state.go({ own: on ? "1" : "0" }))
      : checkbox(
          "Callers",
          state.get("reverse") === "1",
          (on) => state.go({ reverse: on ? "1" : "0", zoom: "" }),
          !isGraph,
        ),
    tag("input", {
      type: "search",
      placeholder: name,
      "aria-label": name,
      value: state.get("search"),
      disabled: view === "waits",
      input,
    }),
    more,
  );
}

/**
 * @param {CallTree} tree
 * @param {Search} search
 * @param {Content[]} more
 */
function matchesView(tree, search, ...more) {
  const share = formatShare(search.total, tree.data.total);
  const words = search.total === 0 ? "Nothing matches" : `${share === "0.0%" ? "Under 0.1%" : share} matches`;
  return search.text && tag("span", { class: "matches", "aria-live": "polite" }, words, more);
}

/**
 * @param {ViewState} state
 * @param {CallTree} tree
 * @param {Search} search
 */
function flameView(state, tree, search) {
  const reversed = state.get("reverse") === "1";
  const graph = tree.keep(`flame ${reversed}`, () => new FlameGraph(tree.root(reversed)));
  const shown = graph.show(state.get("zoom"), search, (zoom) => state.go({ zoom }));
  const { zoomed } = graph;
  let inside = search.beyond(zoomed);
  for (let call = zoomed.parent; call; call = call.parent) inside = search.frames[call.frame] ? zoomed.total : inside;
  const inZoom =
    inside === 0 ? "all of it outside the zoom" : `${formatShare(inside, tree.data.total)} inside the zoom`;
  return [
    tag(
      "p",
      { class: "guide" },
      matchesView(tree, search, inside < search.total && `, ${inZoom}`),
      zoomed.parent
        ? [
            state.link({ zoom: "" }, "Zoom out"),
            methodLink(state, zoomed.name, `Callers, callees and lines of ${zoomed.name}`),
          ]
        : tag("span", { class: "status" }, "Click a frame to zoom."),
    ),
    shown,
  ];
}

/**
 * @param {ProfileData} data
 * @param {(lock: string) => Content} lockLink
 */
function waitsView(data, lockLink) {
  /** @type {(waits: Waits, link: Content) => Tag} */
  const figure = (waits, link) =>
    histogram([`${waits.name}: ${formatValue(waits.delay, "nanoseconds")} `, link], waits.counts);
  return [
    titled(
      "By lock class",
      tag(
        "div",
        { class: "histograms" },
        data.waits_by_class.map((waits) => figure(waits, lockLink(waits.name))),
      ),
    ),
    titled(
      "By thread",
      tag(
        "div",
        { class: "histograms" },
        data.waits_by_thread.map((waits) => figure(waits, "")),
      ),
    ),
  ];
}

/**
 * @param {ViewState} state
 * @param {CallTree} tree
 * @param {string} view
 * @param {(lock: string) => Content} lockLink
 */
function viewerBody(state, tree, view, lockLink = () => "") {
  if (tree.frame.length === 1) return emptiness("There are no samples here.");
  if (view === "waits") return waitsView(tree.data, lockLink);
  if (view === "method") return methodView(state, tree);
  const search = tree.search(state.get("search"));
  if (view === "flame") return flameView(state, tree, search);
  const reversed = state.get("reverse") === "1";
  return [
    search.text && tag("p", { class: "guide" }, matchesView(tree, search)),
    view === "tree"
      ? tree.keep(`tree ${reversed}`, () => new TreeView(tree.root(reversed))).show(search)
      : methodsView(state, tree),
  ];
}

addEventListener("keydown", (event) => {
  const search = document.querySelector("input[type=search]");
  if (event.key !== "/" || event.target instanceof HTMLInputElement || !(search instanceof HTMLElement)) return;
  event.preventDefault();
  search.focus();
});
