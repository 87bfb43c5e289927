// One profile, with its views and its search. A report has nothing else; the page puts it under the timelines.

/** What is shown, kept in the URL's fragment. */
class ViewState {
  /** @param {Record<string, string>} defaults */
  constructor(defaults) {
    this.defaults = defaults;
  }

  /** @param {string} key */
  get(key) {
    return new URLSearchParams(location.hash.slice(1)).get(key) ?? this.defaults[key] ?? "";
  }

  /**
   * @param {Record<string, string>} changes
   * @param {boolean} [isStep] whether the browser's Back undoes it
   */
  set(changes, isStep = true) {
    const all = new URLSearchParams(location.hash.slice(1));
    for (const [key, value] of Object.entries(changes)) {
      if (value === (this.defaults[key] ?? "")) all.delete(key);
      else all.set(key, value);
    }
    history[isStep ? "pushState" : "replaceState"](null, "", `#${all}`);
  }
}

/**
 * @param {string} value the sample type
 * @param {number} from
 * @param {number} to
 * @param {number | undefined} samples
 * @param {Intervals | undefined} intervals
 */
function describeCoverage(value, from, to, samples, intervals) {
  const when = value.startsWith("inuse") ? `at ${formatTime(to)}` : `from ${formatTime(from)} to ${formatTime(to)}`;
  const rates = intervals
    ? [intervals.finest, intervals.coarsest].map((each) => formatValue(each, intervals.unit))
    : [];
  const rate = intervals ? `, one every ${[...new Set(rates)].join(" to ")}` : "";
  return samples === undefined ? when : `${when} (${formatValue(samples, "count")} samples${rate})`;
}

class Viewer {
  /**
   * @param {HTMLElement} parent
   * @param {ViewState} state
   */
  constructor(parent, state) {
    this.state = state;
    /** @type {CallTree | undefined} */
    this.tree = undefined;
    /** @type {FlameGraph | TreeView | undefined} */
    this.marked = undefined;
    this.tabs = element("span", { class: "choices", role: "group", "aria-label": "View" });
    this.reverse = element("input", {
      type: "checkbox",
      change: () => this.change({ reverse: this.reverse.checked ? "1" : "0", zoom: "" }),
    });
    this.search = element("input", { type: "search", placeholder: "Search frames", "aria-label": "Search frames" });
    this.search.addEventListener("input", () => {
      state.set({ search: this.search.value }, false);
      this.mark();
    });
    this.matched = element("span", { class: "status", "aria-live": "polite" });
    this.summary = element("div", { class: "summary" });
    this.body = element("div", { class: "view" });
    const callers = element("label", {}, this.reverse, "Callers");
    this.tools = element("div", { class: "tools" }, this.tabs, callers, this.search, this.matched);
    parent.append(this.tools, this.summary, this.body);
    addEventListener("keydown", (event) => {
      if (event.key !== "/" || event.target instanceof HTMLInputElement) return;
      event.preventDefault();
      this.search.focus();
    });
  }

  /** @param {ProfileData | string} shown a profile, or why there is none */
  show(shown) {
    this.tree = typeof shown === "string" ? undefined : new CallTree(shown);
    this.summary.replaceChildren(
      ...(typeof shown === "string" ? [element("p", { class: "note", role: "alert" }, shown)] : []),
      ...(this.tree ? this.summarise(this.tree) : []),
    );
    this.render();
  }

  /** @param {CallTree} tree */
  summarise(tree) {
    const { data } = tree;
    const { estimate } = tree.root(false);
    const line = element(
      "p",
      {},
      element("strong", {}, `${formatValue(data.total, data.unit)} of ${data.value}`),
      ` ${estimate.errorText(data)} ${describeCoverage(data.value, data.from, data.to, data.samples, data.intervals)}`,
    );
    if (data.base_from !== undefined && data.base_to !== undefined) {
      const base = describeCoverage(data.value, data.base_from, data.base_to, data.base_samples, data.base_intervals);
      line.append(
        "; ",
        estimate.changeLabel(data),
        ` against the base ${base}, scaled to match.`,
        " Red has grown, blue has shrunk, and grey or ~ is within noise; what has gone is in Methods.",
      );
    }
    return [line, ...data.notes.map((note) => element("p", { class: "note" }, note))];
  }

  /** @param {Record<string, string>} changes */
  change(changes) {
    this.state.set(changes);
    this.render();
  }

  render() {
    const { state, tree } = this;
    const views = {
      flame: "Flame graph",
      tree: "Call tree",
      methods: "Methods",
      ...(tree?.data.waits_by_class.length ? { waits: "Waits" } : {}),
    };
    const view = Object.hasOwn(views, state.get("view")) ? state.get("view") : "flame";
    refill(
      this.tabs,
      choiceButtons(views, view, (chosen) => this.change({ view: chosen })),
    );
    this.reverse.checked = state.get("reverse") === "1";
    this.reverse.disabled = view !== "flame" && view !== "tree";
    this.search.disabled = view === "waits";
    this.search.value = state.get("search");
    this.marked = undefined;
    this.body.dataset.view = tree?.frame.length === 1 ? "empty" : tree ? view : "none";
    if (tree && this.body.dataset.view === "flame") {
      this.marked = new FlameGraph(tree.root(this.reverse.checked), state.get("zoom"), (zoom) => state.set({ zoom }));
    } else if (tree && this.body.dataset.view === "tree") {
      this.marked = new TreeView(tree.root(this.reverse.checked));
    }
    if (this.body.dataset.view !== "methods")
      this.body.replaceChildren(...(this.marked ? [this.marked.element] : this.otherView()));
    if (this.marked instanceof FlameGraph) this.marked.layOut();
    this.mark();
  }

  otherView() {
    if (!this.tree) return [];
    if (this.body.dataset.view === "empty") return [element("p", { class: "empty" }, "There are no samples here.")];
    /** @type {[string, Waits[]][]} */
    const groups = [
      ["By lock class", this.tree.data.waits_by_class],
      ["By thread", this.tree.data.waits_by_thread],
    ];
    return groups.flatMap(([title, group]) => [
      element("h3", {}, title),
      element(
        "div",
        { class: "histograms" },
        ...group.map((waits) => histogram(`${waits.name}: ${formatValue(waits.delay, "nanoseconds")}`, waits.counts)),
      ),
    ]);
  }

  mark() {
    const { tree } = this;
    const text = this.search.value;
    const found = tree?.search(text);
    this.matched.textContent = tree && found && text ? `${formatShare(found.total, tree.data.total)} matches` : "";
    this.marked?.mark(found?.frames ?? []);
    if (tree && this.body.dataset.view === "methods") {
      const matches = matcherFor(text);
      const sums = tree.methods().filter(({ name }) => !text || matches(name));
      const order = this.state.get("sort") || (tree.compares ? "self change" : "self");
      refill(this.body, [sortableTable(methodColumns(tree), sums, order, (sort) => this.change({ sort }))]);
    }
  }
}
