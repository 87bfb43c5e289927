// The page's other tabs: probed methods, and memory by class.

/**
 * @typedef {object} ProbeRow
 * @property {string} method
 * @property {string} name
 * @property {string} removed
 * @property {number} calls
 * @property {number} exceptions
 * @property {number} total_seconds
 * @property {number} self_seconds
 * @property {number} mean_seconds
 * @property {number} max_seconds
 *
 * @typedef {{class: string} & Record<`${"allocated" | "live" | "collected"}_${"instances" | "bytes" | "bytes_error"}`, number>} ClassRow
 */

/** @param {number} count */
function showCount(count) {
  return formatValue(count, "count");
}

class ProbesPanel {
  /**
   * @param {HTMLElement} parent
   * @param {ViewState} state
   * @param {() => string} target
   */
  constructor(parent, state, target) {
    this.state = state;
    this.target = target;
    const pattern = element("input", {
      type: "text",
      class: "wide",
      placeholder: "com.acme.Example.loop*",
      "aria-label": "Methods to probe",
      required: true,
    });
    const submit = (/** @type {Event} */ event) => {
      event.preventDefault();
      this.change("POST", { methods: pattern.value });
    };
    const clear = element("button", { type: "button", click: () => this.change("DELETE", {}) }, "Remove all");
    this.notes = element("div", { role: "alert" });
    this.table = element("div");
    parent.append(
      element("form", { class: "tools", submit }, pattern, element("button", {}, "Probe"), clear),
      this.notes,
      this.table,
    );
  }

  /**
   * @param {string} method
   * @param {Record<string, string>} parameters
   */
  async change(method, parameters) {
    const answer = /** @type {string | {notes?: string[]}} */ (
      await askSidecar("api/v1/probes", { target: this.target(), ...parameters }, method)
    );
    this.notes.replaceChildren(
      ...(typeof answer === "string" ? [answer] : (answer.notes ?? [])).map((note) =>
        element("p", { class: "note" }, note),
      ),
    );
    await this.load();
  }

  async load() {
    const rows = /** @type {string | ProbeRow[]} */ (await askSidecar("api/v1/probes", { target: this.target() }));
    if (typeof rows === "string" || rows.length === 0) {
      const words =
        "No method is probed. A probe counts and times every call, at about 100 ns each. Before JDK 25, the first one makes the JVM compile its code again.";
      this.table.replaceChildren(element("p", { class: "empty" }, typeof rows === "string" ? rows : words));
      return;
    }
    /** @param {"total" | "self" | "mean" | "max"} title @returns {Column<ProbeRow>} */
    const time = (title) => ({
      title,
      value: (row) => row[`${title}_seconds`],
      show: (seconds) => formatValue(seconds * 1e9, "nanoseconds"),
    });
    /** @type {Column<ProbeRow>[]} */
    const columns = [
      time("total"),
      time("self"),
      time("mean"),
      time("max"),
      { title: "calls", value: (row) => row.calls, show: showCount },
      { title: "exceptions", value: (row) => row.exceptions, show: showCount },
      { title: "method", value: (row) => row.method },
    ];
    const removals = rows.filter((row) => row.removed).map((row) => element("p", { class: "note" }, row.removed));
    refill(this.table, [
      ...removals,
      sortableTable(columns, rows, this.state.get("sort"), (sort) => {
        this.state.set({ sort });
        this.load();
      }),
    ]);
  }
}

class MemoryPanel {
  /**
   * @param {HTMLElement} parent
   * @param {ViewState} state
   * @param {() => string} target
   */
  constructor(parent, state, target) {
    this.state = state;
    this.target = target;
    /** @type {Map<string, {to: number, classes: ClassRow[]}>} the last look, by JVM */
    this.looks = new Map();
    this.status = element("span", { class: "status", "aria-live": "polite" });
    this.table = element("div");
    parent.append(
      element("div", { class: "tools" }, element("button", { click: () => this.load() }, "Look again"), this.status),
      this.table,
    );
  }

  async load() {
    const target = this.target();
    const heap = /** @type {string | {from: number, to: number, classes: ClassRow[]}} */ (
      await askSidecar("api/v1/classes", { target, limit: "5000" })
    );
    if (typeof heap === "string") {
      this.status.textContent = "";
      this.table.replaceChildren(element("p", { class: "note" }, heap));
      return;
    }
    const last = this.looks.get(target);
    this.looks.set(target, heap);
    const since = last ? ` The change is since the last look, at ${formatTime(last.to)}.` : "";
    this.status.textContent = `Estimated from the samples since ${formatTime(heap.from)}. An object is live or collected once a collection has seen it.${since}`;
    this.render(heap.classes, last && new Map(last.classes.map((row) => [row.class, row.live_bytes])));
  }

  /**
   * @param {ClassRow[]} rows
   * @param {Map<string, number> | undefined} before
   */
  render(rows, before) {
    /** @param {"allocated" | "live" | "collected"} fate @returns {Column<ClassRow>[]} */
    const pair = (fate) => [
      {
        title: fate,
        value: (row) => row[`${fate}_bytes`],
        show: (bytes, row) =>
          element(
            "span",
            {},
            formatValue(bytes, "bytes"),
            element("small", {}, `±${formatValue(row[`${fate}_bytes_error`], "bytes")}`),
          ),
      },
      { title: `${fate} objects`, value: (row) => row[`${fate}_instances`], show: showCount },
    ];
    /** @type {Column<ClassRow>} */
    const change = {
      title: "live change",
      value: (row) => row.live_bytes - (before?.get(row.class) ?? 0),
      show: (bytes) => changeLabel(bytes, "bytes"),
    };
    /** @type {Column<ClassRow>[]} */
    const columns = [
      ...pair("live"),
      ...(before ? [change] : []),
      ...pair("allocated"),
      ...pair("collected"),
      { title: "class", value: (row) => row.class },
    ];
    refill(this.table, [
      sortableTable(columns, rows, this.state.get("sort"), (sort) => {
        this.state.set({ sort });
        this.render(rows, before);
      }),
    ]);
  }
}
