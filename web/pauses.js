// The times when the JVM stood still.

/** @typedef {{kind: string, start: number, duration_seconds: number, cause: string, collector: string | null, caller: string | null, count: number}} Pause */

/** @type {Record<string, string>} */
const PAUSE_KINDS = { gc: "GC pause", safepoint: "safepoint", throttled: "throttling" };

/** @param {Pause} pause */
function describePause({ kind, cause, caller }) {
  return `${PAUSE_KINDS[kind] ?? kind}${cause ? `: ${cause}` : ""}${caller ? `, called in ${caller}` : ""}`;
}

/**
 * @param {ViewState} state
 * @param {Pause[]} pauses
 */
function causesTable(state, pauses) {
  const rows = [...Map.groupBy(pauses, describePause)].map(([name, own]) => ({
    name,
    count: own.reduce((sum, pause) => sum + pause.count, 0),
    seconds: own.reduce((sum, pause) => sum + pause.duration_seconds, 0),
    first: own[0],
  }));
  /** @param {Pause} pause */
  const lead = ({ kind, cause, caller }) => {
    /** @type {(event: string, include: string, label: string) => Tag} */
    const link = (event, include, label) =>
      state.link({ ...eventChanges(state, event), ...NO_FILTERS, include, idle: "1" }, label);
    if (cause === "System.gc()") return !caller && link("wall", "java.lang.Runtime.gc", "Who calls it?");
    return kind === "gc"
      ? link("alloc", "", "What allocates?")
      : kind === "throttled" && link("cpu", "", "What uses the CPU?");
  };
  /** @type {Column<(typeof rows)[number]>[]} */
  const columns = [
    numberColumn("total", (row) => row.seconds, formatSeconds),
    numberColumn("count", (row) => row.count, showCount),
    { title: "cause", value: (row) => row.name },
    { title: "", value: () => "", show: (row) => lead(row.first) },
  ];
  return sortableTable(state, "causes_sort", columns, rows);
}

/** @param {Page} page */
function pausesView(page) {
  const { state } = page;
  /** @type {Answer<Pause[]>} */
  const answer = page.sidecar.ask("api/v1/pauses", state.pick("target", "from", "to"));
  /** @type {Column<Pause>[]} */
  const columns = [
    {
      title: "duration",
      value: (pause) => pause.duration_seconds,
      show: (pause) => [
        pause.count > 1 && `${showCount(pause.count)} that add up to `,
        formatSeconds(pause.duration_seconds),
      ],
    },
    numberColumn(
      "start",
      (pause) => pause.start,
      (time) => formatTime(time, true),
    ),
    { title: "cause", value: describePause },
    { title: "collector", value: (pause) => pause.collector ?? "" },
  ];
  return [
    timelinesView(page, (course) => [
      ...pauseTracks(course, true),
      ...eventTracks(page, course, ({ name }) => ["cpu", "alloc"].includes(name)),
    ]),
    rangeTools(page),
    page.aboutTarget(answer, (pauses, headers) =>
      pauses.length
        ? [
            titled(
              "By cause",
              tag("p", { class: "status" }, `Of the time ${coveredBy(headers)}.`),
              causesTable(state, pauses),
            ),
            titled("Each pause", sortableTable(state, "pauses_sort", columns, pauses)),
          ]
        : emptiness(`No pause was seen ${coveredBy(headers)}.`),
    ),
  ];
}
