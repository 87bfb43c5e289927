// The page at /. It draws all that it shows from the URL's state and the sidecar's answers, whenever either changes.

const POLL_PATIENCE_SECONDS = 5;
const PAGE_DEFAULTS = {
  ...VIEWER_DEFAULTS,
  tab: "profile",
  event: "cpu",
  request_event: "wall",
  span: "5m",
  scale: "time",
  theme: "auto",
};
/** @type {Record<string, {title: string, view: (page: Page, target: Target) => Content}>} */
const TABS = {
  findings: { title: "Findings", view: findingsView },
  profile: { title: "Profile", view: profileView },
  requests: { title: "Requests", view: requestsView },
  memory: { title: "Memory", view: memoryView },
  pauses: { title: "Pauses", view: pausesView },
  probes: { title: "Probes", view: probesView },
};
/** @type {[string, string][]} */
const THEMES = [
  ["auto", "System colours"],
  ["light", "Light"],
  ["dark", "Dark"],
];

class Page {
  constructor() {
    this.state = new ViewState(PAGE_DEFAULTS, (isStep) => {
      if (isStep) this.messages.clear();
      this.render();
    });
    this.sidecar = new Sidecar(() => this.render());
    /** @type {Target[]} */
    this.targets = [];
    /** @type {EventType[]} */
    this.types = [];
    this.run = ""; // of the sidecar
    this.lost = ""; // why it does not answer
    this.polledAt = this.clockOffset = this.polls = this.actions = 0;
    /** @type {Map<string, string>} what came of the user's actions, by topic */
    this.messages = new Map();
    /** @type {Set<string>} */
    this.acting = new Set();
    /** @type {Classes[]} the last look at the heap of each JVM */
    this.looks = [];
    this.lookCount = 0;
    /** @type {Map<string, Walk>} by JVM and class. They outlast a step, since another one would pause the JVM again */
    this.walks = new Map();
    /** @type {Proposal | undefined} */
    this.proposal = undefined;
    /** @type {Span | undefined} it does not move while a range is being chosen */
    this.heldAxis = undefined;
    this.awaitsSamples = this.isClicking = this.isRendering = this.isOutdated = false;
  }

  /** By the sidecar's clock, which the browser's may be far from. */
  now() {
    return performance.timeOrigin / 1000 + performance.now() / 1000 + this.clockOffset;
  }

  target() {
    return this.targets.find(({ id }) => id === this.state.get("target"));
  }

  /**
   * While the range follows the present, an answer stays until the next is there.
   * @param {string} path
   * @param {Record<string, string>} query
   */
  topicOf(path, query) {
    return this.state.follows ? sidecarUrl(path, { ...query, from: "", to: "" }) : undefined;
  }

  /**
   * @param {string} topic
   * @param {string} message
   */
  say(topic, message) {
    this.messages.set(topic, message);
    this.render();
  }

  /** @param {string} topic */
  said(topic) {
    const message = this.messages.get(topic);
    return message && tag("p", { class: "note", role: "alert" }, message);
  }

  /** @param {Proposal | undefined} proposal */
  propose(proposal) {
    this.proposal = proposal;
    this.render();
  }

  /**
   * Where a JVM that was never sampled is the problem, the page says so in its own words.
   * @template Value
   * @param {Answer<Value>} answer
   * @param {(value: Value, headers: Headers) => Content} show
   */
  aboutTarget(answer, show) {
    const target = this.target();
    const why = answer.problem && !answer.isLost && answer.status === 503 && target && whyNotNow(target);
    return answered(why ? { problem: why } : answer, show);
  }

  /** @param {string} topic */
  isActing(topic) {
    return this.acting.has(topic);
  }

  /**
   * A request that a click makes, once.
   * @param {string} topic
   * @param {string} method
   * @param {string} path
   * @param {Record<string, string>} [parameters]
   */
  async act(topic, method, path, parameters) {
    this.acting.add(topic);
    this.say(topic, "");
    const answer = await fetchAnswer(
      sidecarUrl(path, parameters),
      method,
      AbortSignal.timeout(PATIENCE_SECONDS * 1000),
    );
    if (method !== "GET") await this.poll();
    this.acting.delete(topic);
    this.actions++;
    this.render();
    return answer;
  }

  async poll() {
    const own = ++this.polls;
    /** @param {string} path */
    const get = (path) => fetchAnswer(sidecarUrl(path), "GET", AbortSignal.timeout(POLL_PATIENCE_SECONDS * 1000));
    const targets = /** @type {Answer<Target[]>} */ (await get("api/v1/targets"));
    const received = this.now();
    const run = targets.headers?.get("X-Sidelight-Run") ?? this.run;
    const types = /** @type {Answer<EventType[]>} */ (
      run === this.run ? { value: this.types } : await get("api/v1/events")
    );
    if (own !== this.polls) return;
    const wasLost = this.lost !== "";
    this.lost = targets.problem ?? types.problem ?? "";
    if (targets.value && types.value) {
      const before = this.target();
      this.polledAt = Number(targets.headers?.get("X-Sidelight-Now"));
      this.clockOffset += this.polledAt - received;
      Object.assign(this, { targets: targets.value, types: types.value });
      const after = this.target();
      if (wasLost || run !== this.run) this.messages.clear();
      if (wasLost || run !== this.run || (before && stateName(before)) !== (after && stateName(after)))
        this.sidecar.forget();
      this.run = run;
      this.follow();
    }
    this.render();
  }

  /** What is being read holds still. The findings move on, and so does a profile that has no samples yet. */
  follow() {
    const { state } = this;
    const tab = state.get("tab");
    const moves = tab === "findings" || (tab === "profile" && this.awaitsSamples && !hasBase(state));
    const isTyping = document.activeElement?.classList.contains("time");
    if (state.follows && moves && this.target() && !isTyping && !this.proposal)
      state.replace(rangeChanges(latestRange(this, this.target())));
  }

  /** Fills in what the URL leaves open, so that it means the same later. */
  settle() {
    const { state } = this;
    if (!location.hash) state.replace({ tab: "findings" });
    const likeliest = byInterest(this.targets).sort(
      (a, b) => Number(a.state === "refused") - Number(b.state === "refused"),
    )[0];
    if (!state.get("target") && likeliest) state.replace({ target: likeliest.id });
    const events = Object.entries(this.target()?.events ?? {}).filter(([, event]) => event.state !== "off");
    if (!this.target()) return;
    if (
      state.get("event") === state.defaults.event &&
      events.length > 0 &&
      !events.some(([name]) => name === state.defaults.event)
    ) {
      state.replace({ event: events[0][0] });
    }
    const follows = state.follows || !TIME_KEYS.some((key) => state.get(key));
    const changes = absoluteTimes(this);
    if (Object.keys(changes).length > 0) state.replace(changes, follows);
  }

  body() {
    const { tab, target: wanted } = this.state.pick("tab", "target");
    const target = this.target();
    if (!this.run) return !this.lost && answered({}, () => "");
    if (target) return badRangeView(this) || TABS[Object.hasOwn(TABS, tab) ? tab : "profile"].view(this, target);
    if (!wanted) return emptiness("No JVM has been found. Start one, or check the pid and match settings.");
    const choice = this.targets.length ? " Choose another above." : "";
    return tag(
      "p",
      { class: "note", role: "alert" },
      `This sidecar does not know the JVM ${wanted}. It may be another pod's, or its history is gone.${choice}`,
    );
  }

  header() {
    const { state } = this;
    const tabs = Object.fromEntries(Object.entries(TABS).map(([name, { title }]) => [name, title]));
    return tag(
      "header",
      {},
      tag("h1", {}, "Sidelight"),
      tag(
        "nav",
        {},
        choiceButtons("Section", tabs, state.get("tab"), (tab) => state.go({ tab })),
      ),
      dropDown("Colours", THEMES, state.get("theme"), (theme) => state.go({ theme })),
    );
  }

  /** Pressing on anything ends the typing in a field, and what that redraws must not move from under the click. */
  holdStillForClicks() {
    const release = () => {
      this.isClicking = false;
      if (this.isOutdated) this.render();
    };
    addEventListener("pointerdown", (event) => {
      this.isClicking =
        event.button === 0 && event.target instanceof Element && !event.target.closest("select, .track");
    });
    addEventListener("click", release);
    for (const name of ["pointerup", "pointercancel", "contextmenu"]) addEventListener(name, () => setTimeout(release));
  }

  /** Drawing can cause events, such as a field's change when it goes, and those ask for another round. */
  render() {
    this.isOutdated = true;
    if (this.isRendering || this.isClicking) return;
    this.isRendering = true;
    try {
      while (this.isOutdated) {
        this.settle();
        this.isOutdated = false;
        const body = this.body();
        this.sidecar.sweep();
        const since = this.run ? ` What is below is from ${formatTime(this.polledAt)} or before.` : "";
        document.documentElement.dataset.theme = this.state.get("theme");
        patch(byId("page"), [
          this.header(),
          this.lost && tag("p", { id: "lost", role: "alert" }, `${this.lost} The page keeps trying.${since}`),
          tag(
            "main",
            { class: this.lost && "stale", "aria-busy": `${!this.run || this.sidecar.isBusy}` },
            targetsView(this),
            tag("div", { key: this.state.get("tab") }, body),
          ),
        ]);
      }
    } finally {
      this.isRendering = false;
    }
  }
}

async function startPage() {
  const page = new Page();
  page.holdStillForClicks();
  page.render();
  document.addEventListener("visibilitychange", () => document.hidden || page.poll());
  for (;;) {
    if (!document.hidden || !page.run) await page.poll().catch(reportError);
    await new Promise((resolve) => setTimeout(resolve, POLL_SECONDS * 1000));
  }
}

startPage();
