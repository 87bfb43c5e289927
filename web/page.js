// The page at /: the JVMs, their timelines, and the profile of the chosen range.

const REFRESH_MILLISECONDS = 3000;
const DOWNLOADS = { html: "html", svg: "svg", pprof: "pb.gz", jfr: "jfr", collapsed: "collapsed", flat: "txt" };
const QUERY_FIELDS = ["from", "to", "base_from", "base_to", "thread"];
const NO_RANGES = { from: "", to: "", base_from: "", base_to: "", zoom: "" };
/** @type {Record<string, string>} by their buttons */
const ACTIONS = { Pause: "pause", Resume: "resume", Retry: "resume", Detach: "detach" };

/** @param {string} id */
function fieldById(id) {
  return /** @type {HTMLInputElement | HTMLSelectElement} */ (byId(id));
}

class Page {
  constructor() {
    this.state = new ViewState({
      event: "cpu",
      span: "5m",
      tab: "profile",
      view: "flame",
      reverse: "0",
      theme: "auto",
    });
    /** @type {Target[]} */
    this.targets = [];
    /** @type {EventType[]} */
    this.eventTypes = [];
    /** @type {Step[]} */
    this.steps = [];
    /** @type {Timeline[]} */
    this.timelines = [];
    this.stepsOf = this.profileOf = this.listOf = "";
    this.picksBase = false;
    this.newestSteps = new NewestOnly();
    this.newestProfile = new NewestOnly();
    this.viewer = new Viewer(byId("viewer"), this.state);
    this.downloads = this.viewer.tools.appendChild(element("span", { id: "downloads", class: "status" }));
    const targetId = () => this.target()?.id ?? "";
    this.probes = new ProbesPanel(byId("probes"), this.state, targetId);
    this.memory = new MemoryPanel(byId("memory"), this.state, targetId);

    for (const id of [...QUERY_FIELDS, "theme"])
      byId(id).addEventListener("change", () => this.change({ [id]: fieldById(id).value.trim() }));
    byId("span").addEventListener("change", () => this.change({ span: fieldById("span").value, ...NO_RANGES }));
    byId("latest").addEventListener("click", () => {
      this.profileOf = "";
      this.change(NO_RANGES);
    });
    byId("compare").addEventListener("click", () => {
      this.picksBase = !this.picksBase && !this.compares();
      this.change({ base_from: "", base_to: "" });
    });
    addEventListener("popstate", () => {
      this.viewer.render();
      this.render();
    });
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.renderTimelines());
  }

  /** The chosen one, or else the likeliest. */
  target() {
    const { targets } = this;
    const wanted = this.state.get("target");
    return (
      targets.find(({ id }) => id === wanted) ?? targets.find(({ state }) => state === "profiling") ?? targets.at(-1)
    );
  }

  compares() {
    return Boolean(this.state.get("base_from") || this.state.get("base_to"));
  }

  /** @param {Record<string, string>} changes */
  change(changes) {
    this.state.set(changes);
    return this.render();
  }

  async refresh() {
    const targets = /** @type {string | Target[]} */ (await askSidecar("api/v1/targets"));
    const types = this.eventTypes.length
      ? this.eventTypes
      : /** @type {string | EventType[]} */ (await askSidecar("api/v1/events"));
    byId("lost").textContent = [targets, types].find((answer) => typeof answer === "string") ?? "";
    if (typeof targets === "string" || typeof types === "string") return;
    this.eventTypes = types;
    const before = this.target();
    this.targets = targets;
    if (
      before?.id !== this.target()?.id ||
      (before?.state !== this.target()?.state && !this.viewer.tree) ||
      !this.profileOf
    ) {
      this.profileOf = "";
      await this.render();
    } else {
      this.renderTargets();
      await (this.state.get("tab") === "probes" ? this.probes.load() : this.loadSteps());
      // A profile holds still while it is read, but an empty one waits for its first samples.
      if (this.viewer.tree?.data.total === 0 && !this.state.get("to") && !this.compares()) {
        this.profileOf = "";
        await this.loadProfile();
      }
    }
  }

  async render() {
    const { state } = this;
    const tab = state.get("tab");
    document.documentElement.dataset.theme = state.get("theme");
    for (const id of [...QUERY_FIELDS, "theme", "span"]) fieldById(id).value = state.get(id);
    const tabs = { profile: "Profile", probes: "Probes", memory: "Memory" };
    refill(
      byId("tabs"),
      choiceButtons(tabs, tab, (chosen) => this.change({ tab: chosen, sort: "" })),
    );
    for (const id of Object.keys(tabs)) byId(id).hidden = id !== tab || !this.target();
    byId("compare").setAttribute("aria-pressed", `${this.picksBase || this.compares()}`);
    byId("base").hidden = !this.picksBase && !this.compares();
    byId("hint").textContent = this.picksBase
      ? "Now drag over the range to compare with."
      : this.compares()
        ? ""
        : "Drag over a timeline to see that range.";
    this.renderTargets();
    this.renderTimelines();
    if (this.target())
      await Promise.all([
        this.loadSteps(),
        this.loadProfile(),
        tab === "probes" && this.probes.load(),
        tab === "memory" && this.memory.load(),
      ]);
  }

  /**
   * @param {Target} target
   * @param {string} action
   */
  async control(target, action) {
    // Or else pausing the likeliest JVM would bring another one into view.
    this.state.set({ target: this.target()?.id ?? "" }, false);
    const answer = await askSidecar(`api/v1/targets/${encodeURIComponent(target.id)}/${action}`, {}, "POST");
    byId("refusal").textContent = typeof answer === "string" ? answer : "";
    await this.refresh();
  }

  /** @param {Target} target */
  targetRow(target) {
    /** @type {Record<string, string[]>} */
    const possible = {
      profiling: ["Pause", "Detach"],
      paused: target.reason ? ["Resume"] : ["Resume", "Detach"],
      refused: target.pid ? ["Retry"] : [],
    };
    const actions = (possible[target.state] ?? []).map((label, index) =>
      element(
        "button",
        { "data-key": `${target.id} ${index}`, click: () => this.control(target, ACTIONS[label]) },
        label,
      ),
    );
    const choose = {
      "aria-pressed": `${target === this.target()}`,
      "data-key": target.id,
      click: () => this.change({ target: target.id, ...NO_RANGES }),
    };
    const faulty = Object.entries(target.events).filter(([, { state }]) => ["unavailable", "partial"].includes(state));
    const remarks = [target.message, ...faulty.map(([name, event]) => `${name}: ${event.message}`)].filter(Boolean);
    return element(
      "li",
      {},
      element("button", choose, target.service_name),
      element(
        "span",
        { class: "status" },
        `pid ${target.pid}${target.java_version ? `, Java ${target.java_version}` : ""}`,
      ),
      element("span", { class: `state ${target.state}` }, target.reason === "detached" ? "detached" : target.state),
      element("span", { class: "remarks" }, remarks.join(". ")),
      ...actions,
    );
  }

  renderTargets() {
    const none = element(
      "li",
      { class: "empty" },
      "No JVM has been found. Start one, or check the pid and match settings.",
    );
    const rows = this.targets.length ? this.targets.map((target) => this.targetRow(target)) : [none];
    // New rows would swallow a click, or the selection of someone who is copying a cure.
    const list = rows.map((row) => row.outerHTML).join();
    if (list !== this.listOf) refill(byId("targets"), rows);
    this.listOf = list;
  }

  /**
   * @param {string} prefix
   * @returns {Span | undefined}
   */
  range(prefix) {
    const [from, to] = ["from", "to"].map((key) => Date.parse(this.state.get(prefix + key)) / 1000);
    return from && to ? [from, to] : undefined;
  }

  /**
   * @param {string} event
   * @param {Span | undefined} span
   * @param {boolean} isBase
   */
  choose(event, span, isBase) {
    const [from, to] = span?.map((time) => new Date(time * 1000).toISOString()) ?? [];
    this.picksBase &&= !span;
    const prefix = isBase ? "base_" : "";
    const target = this.target()?.id ?? "";
    this.change({ target, event, zoom: "", ...(span && { [`${prefix}from`]: from, [`${prefix}to`]: to }) });
  }

  renderTimelines() {
    const events = Object.entries(this.target()?.events ?? {})
      .filter(([, { state }]) => state !== "off" && state !== "unavailable")
      .map(([name]) => name);
    if (events.join() !== this.timelines.map(({ event }) => event).join()) {
      this.timelines = this.eventTypes
        .filter(({ name }) => events.includes(name))
        .map((type) => new Timeline(type, (span, isBase) => this.choose(type.name, span, isBase)));
      byId("timelines").replaceChildren(...this.timelines.map((timeline) => timeline.element));
    }
    const { steps, picksBase } = this;
    const end = steps.at(-1)?.end ?? 1;
    const seconds = Number(document.querySelector("#span :checked")?.getAttribute("data-seconds") ?? Infinity);
    /** @type {Span} */
    const shown = [Math.max(steps[0]?.start ?? 0, end - seconds), end];
    this.steps = steps.filter((step) => step.end > shown[0]);
    for (const timeline of this.timelines) {
      timeline.view = { steps, shown, range: this.range(""), base: this.range("base_"), picksBase };
      timeline.button.setAttribute("aria-pressed", `${timeline.event === this.state.get("event")}`);
      timeline.draw();
    }
    const ticks = steps.length ? [0, 0.25, 0.5, 0.75, 1] : [];
    byId("axis").replaceChildren(
      ...ticks.map((share) => element("span", {}, formatTime(shown[0] + share * (shown[1] - shown[0])))),
    );
  }

  /** After the first time it asks only for what is new. */
  async loadSteps() {
    const target = this.target()?.id ?? "";
    const span = this.state.get("span");
    const kept = this.stepsOf === `${target} ${span}` ? this.steps.slice(0, -1) : [];
    const from = kept.at(-1)?.end.toFixed(3) ?? `-${span}`;
    const step = ["1m", "5m"].includes(span) ? "1s" : "10s";
    const fresh = /** @type {string | Step[] | undefined} */ (
      await this.newestSteps.await(askSidecar("api/v1/timeline", { target, from, step }))
    );
    if (fresh === undefined) return;
    this.steps =
      typeof fresh === "string" ? kept : [...kept.filter(({ end }) => end <= (fresh[0]?.start ?? Infinity)), ...fresh];
    this.stepsOf = `${target} ${span}`;
    this.renderTimelines();
  }

  async loadProfile() {
    const { state } = this;
    const profile = this.eventTypes.find(({ name }) => name === state.get("event"))?.profile ?? state.get("event");
    const path = `debug/pprof/${encodeURIComponent(profile)}`;
    const query = Object.fromEntries(QUERY_FIELDS.map((key) => [key, state.get(key)]));
    query.target = this.target()?.id ?? "";
    query.from ||= `-${state.get("span")}`;
    if (query.thread && !query.thread.includes("*")) query.thread = `*${query.thread}*`;
    if (this.profileOf === sidecarUrl(path, query)) return;
    this.profileOf = sidecarUrl(path, query);
    byId("viewer").setAttribute("aria-busy", "true");
    const data = /** @type {string | ProfileData | undefined} */ (
      await this.newestProfile.await(askSidecar(path, { ...query, format: "json" }))
    );
    if (data === undefined) return;
    this.viewer.show(data);
    byId("viewer").setAttribute("aria-busy", "false");
    // A download has the very range that is shown, even if that was "the last five minutes".
    const shown =
      typeof data === "string" ? undefined : { ...query, from: data.from.toFixed(3), to: data.to.toFixed(3) };
    const formats = Object.entries(DOWNLOADS).filter(([format]) => shown && !(format === "jfr" && this.compares()));
    const links = formats.map(([format, extension]) =>
      element(
        "a",
        {
          href: sidecarUrl(path, { ...shown, format }),
          download: `${state.get("event")}.${extension}`,
          "data-key": format,
        },
        format,
      ),
    );
    refill(this.downloads, links.length ? ["Download", ...links] : []);
  }
}

async function startPage() {
  const page = new Page();
  for (;;) {
    if (!document.hidden || page.targets.length === 0) await page.refresh();
    await new Promise((resolve) => setTimeout(resolve, REFRESH_MILLISECONDS));
  }
}

startPage();
