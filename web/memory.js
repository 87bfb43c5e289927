// The resident memory by region, and the heap by class.

/**
 * @typedef {{class: string} & Record<`${"allocated" | "live" | "collected"}_${"instances" | "bytes" | "bytes_error" | "samples"}`, number>} ClassRow
 * @typedef {{target: string, from: number, to: number, classes: ClassRow[]}} Classes
 * @typedef {{instances: number, paths: {instances: number, chain: string[]}[]}} Paths
 * @typedef {{answer: Answer<Paths>, time: number}} Walk
 */

/** @type {Record<string, string[]>} the events that show what holds a region, the best first */
const REGION_EVENTS = {
  java_heap: ["live"],
  direct_buffers: ["offheap"],
  malloc: ["nativemem", "offheap"],
  other: ["nativemem"],
};
const NO_FILTERS = { thread: "", endpoint: "", slower_than: "", search: "" };

/**
 * @param {Page} page
 * @param {Account & {series: Account[]}} last
 */
function regionsView(page, last) {
  const { state } = page;
  const first = last.series[0];
  const rows = last.regions.map((region, index) => ({
    ...region,
    colour: REGION_COLOURS[index],
    change: region.resident_bytes - first.regions[index].resident_bytes,
  }));
  /** @param {string} region */
  const holder = (region) => {
    const event = REGION_EVENTS[region]?.find((name) => isEventOn(page, name));
    const type = page.types.find(({ name }) => name === event);
    return (
      type && state.link({ ...eventChanges(state, type.name), ...NO_FILTERS, include: "" }, `${type.title}, by stack`)
    );
  };
  /** @type {Column<(typeof rows)[number]>[]} */
  const columns = [
    numberColumn("resident", (row) => row.resident_bytes, showBytes),
    numberColumn(
      "change",
      (row) => row.change,
      (bytes) => changeLabel(bytes, "bytes"),
    ),
    {
      title: "region",
      value: (row) => row.name,
      show: (row) => [tag("span", { class: "swatch", style: `background: ${row.colour}` }), row.name],
    },
    { title: "", value: () => "", show: (row) => holder(row.name) },
  ];
  const limit = last.limit_bytes
    ? `, ${formatShare(last.resident_bytes, last.limit_bytes)} of the container's limit of ${showBytes(last.limit_bytes)}`
    : "";
  return [
    tag(
      "p",
      { class: "summary" },
      tag("strong", {}, `${showBytes(last.resident_bytes)} resident`),
      ` at ${formatTime(last.time)}${limit}. The change is since ${formatTime(first.time)}.`,
    ),
    sortableTable(state, "regions_sort", columns, rows),
  ];
}

/**
 * @param {Page} page
 * @param {Classes} heap
 * @param {Classes | undefined} before
 */
function classesTable(page, heap, before) {
  const { state } = page;
  const earlier = new Map(before?.classes.map((row) => [row.class, row.live_bytes]));
  /** @type {(row: ClassRow, event: string, label: string) => Tag} */
  const stacks = (row, event, label) =>
    state.link(
      {
        ...eventChanges(state, event),
        ...NO_FILTERS,
        ...NO_COMPARISON,
        ...rangeChanges([heap.from, heap.to]),
        include: row.class,
      },
      label,
    );
  /** @type {(fate: "allocated" | "live" | "collected", event?: string) => Column<ClassRow>} */
  const bytes = (fate, event) => ({
    title: fate,
    value: (row) => row[`${fate}_bytes`],
    show: (row) => {
      const amount = showBytes(row[`${fate}_bytes`]);
      return [
        event && row[`${fate}_bytes`] > 0 ? stacks(row, event, amount) : amount,
        tag("small", {}, ` ±${showBytes(row[`${fate}_bytes_error`])}`),
      ];
    },
  });
  /** @type {Column<ClassRow>} */
  const change = numberColumn(
    "live change",
    (row) => row.live_bytes - (earlier.get(row.class) ?? 0),
    (amount) => changeLabel(amount, "bytes"),
  );
  /** @type {Column<ClassRow>[]} */
  const columns = [
    bytes("live", "live"),
    numberColumn("live objects", (row) => row.live_instances, showCount),
    ...(before ? [change] : []),
    bytes("allocated", "alloc"),
    numberColumn("allocated objects", (row) => row.allocated_instances, showCount),
    bytes("collected"),
    { title: "class", value: (row) => row.class, show: (row) => stacks(row, "alloc", row.class) },
    {
      title: "",
      value: () => "",
      show: (row) =>
        row.live_bytes > 0 &&
        !row.class.startsWith("[") &&
        tag("span", { click: revealPaths }, state.link({ paths: row.class }, "Paths")),
    },
  ];
  return sortableTable(state, "classes_sort", columns, heap.classes);
}

/** Once they have been drawn. */
function revealPaths() {
  setTimeout(() => document.getElementById("paths")?.scrollIntoView({ block: "center" }));
}

/** @param {Page} page */
function pathsView(page) {
  const { target, paths: name } = page.state.pick("target", "paths");
  const topic = `paths of ${name} in ${target}`;
  const walk = async () => {
    const answer = /** @type {Answer<Paths>} */ (
      await page.act(topic, "POST", `api/v1/targets/${encodeURIComponent(target)}/heap`, { paths: name })
    );
    page.walks.set(topic, { answer, time: page.now() });
    page.render();
  };
  /** @type {Column<Paths["paths"][number]>[]} */
  const columns = [
    numberColumn("instances", (row) => row.instances, showCount),
    { title: "path", value: (row) => row.chain.join(" → ") },
  ];
  const last = page.walks.get(topic);
  return titled(
    `What keeps ${name} alive`,
    tag(
      "div",
      { class: "tools", id: "paths" },
      button("Pause the JVM and walk its heap", walk, { disabled: page.isActing(topic) }),
      tag(
        "span",
        { class: "status" },
        "All its threads stand still meanwhile, for about a second for every few million objects.",
      ),
      page.state.link({ paths: "" }, "Close"),
    ),
    last &&
      answered(last.answer, ({ instances, paths }) => [
        tag("p", { class: "status" }, `At ${formatTime(last.time)} it had ${formatCount(instances, "instance")}.`),
        sortableTable(page.state, "paths_sort", columns, paths),
      ]),
  );
}

/**
 * A pause or a new attach forgets the heap, so only looks since the same start can be compared.
 * @param {Page} page
 * @param {Target} target
 */
function classesView(page, target) {
  /** @type {Answer<Classes>} */
  const answer = ["profiling", "exited"].includes(target.state)
    ? page.sidecar.ask("api/v1/classes", { target: target.id, limit: "5000" }, { round: page.lookCount })
    : { problem: whyNotNow(target) };
  return page.aboutTarget(answer, (heap) => {
    const before = page.looks.findLast(
      (look) => look !== heap && look.target === heap.target && look.from === heap.from,
    );
    const samples = heap.classes.reduce((sum, row) => sum + row.allocated_samples, 0);
    const lookAgain = () => {
      page.looks = [...page.looks.filter((look) => look.target !== heap.target), heap];
      page.lookCount++;
      page.render();
    };
    return [
      tag(
        "div",
        { class: "tools" },
        button("Look again", lookAgain),
        tag(
          "span",
          { class: "status" },
          `Estimated from ${formatCount(samples, "sample")} ${formatPeriod(heap.from, heap.to)}. An object is live or collected once a collection has seen it.`,
          before && ` The change is since the last look, at ${formatTime(before.to)}.`,
        ),
      ),
      heap.classes.length ? classesTable(page, heap, before) : emptiness("Nothing has been allocated yet."),
    ];
  });
}

/**
 * @param {Page} page
 * @param {Target} target
 */
function memoryView(page, target) {
  const { state } = page;
  /** @type {Answer<Account & {series: Account[]}>} */
  const account = page.sidecar.ask("api/v1/memory", state.pick("target", "from", "to"));
  return [
    timelinesView(page, (course) => [memoryTrack(course, true), ...eventTracks(page, course, (type) => type.snapshot)]),
    rangeTools(page),
    titled(
      "Regions",
      page.aboutTarget(account, (last) => regionsView(page, last)),
    ),
    state.get("paths") && pathsView(page),
    titled("The heap by class", classesView(page, target)),
  ];
}
