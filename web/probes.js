// The probed methods, set by set.

/**
 * @typedef {{method: string, name: string, removed: string, calls: number, exceptions: number} &
 *   Record<`${"total" | "self" | "mean" | "max"}_seconds`, number>} ProbeRow
 * @typedef {{name: string, state: string, seconds: number, patterns: string[], notes: string[], methods: ProbeRow[]}} ProbeSet
 */

const OWN_SETS = "page-";
const NO_PROBES =
  "No method is probed. A probe counts and times every call, at about 100 ns each. Before JDK 25, the first one makes the JVM compile its code again.";

/**
 * The same patterns give the same name, so a second set of them is refused.
 * @param {string} patterns
 */
function nameOfSet(patterns) {
  return (
    OWN_SETS +
    [...patterns].reduce((hash, each) => (Math.imul(hash, 31) + (each.codePointAt(0) ?? 0)) >>> 0, 0).toString(16)
  );
}

/**
 * Who would miss a set that the page did not add.
 * @param {string} name
 */
function ownerOfSet(name) {
  return name === "settings" ? "the setting probes.methods" : name.startsWith("trace-") ? "sidelight trace" : "";
}

/**
 * @param {Page} page
 * @param {string} method
 * @param {Record<string, string>[]} changes
 */
async function changeProbes(page, method, changes) {
  const target = page.state.get("target");
  const problems = [];
  for (const parameters of changes) {
    problems.push((await page.act(`probes of ${target}`, method, "api/v1/probes", { target, ...parameters })).problem);
  }
  page.say(`probes of ${target}`, problems.filter(Boolean).join(" "));
}

/**
 * @param {Page} page
 * @param {Target} target
 * @param {ProbeSet} set
 */
function probeSetView(page, target, set) {
  /** @type {("total" | "self" | "mean" | "max")[]} */
  const times = ["total", "self", "mean", "max"];
  /** @type {Column<ProbeRow>[]} */
  const columns = [
    ...times.map((title) =>
      numberColumn(title, (/** @type {ProbeRow} */ row) => row[`${title}_seconds`], formatSeconds),
    ),
    numberColumn("calls", (row) => row.calls, showCount),
    numberColumn("exceptions", (row) => row.exceptions, showCount),
    {
      title: "method",
      value: (row) => row.method,
      show: (row) => [row.method, row.removed && tag("small", {}, " no longer probed")],
    },
  ];
  const isLive = set.state === "running" && ["profiling", "paused"].includes(stateName(target));
  const owner = ownerOfSet(set.name);
  const origin = owner ? `from ${owner}` : set.name.startsWith(OWN_SETS) ? "" : `named ${set.name}`;
  return tag(
    "section",
    { class: `probes ${isLive ? "" : "ended"}`, key: set.name, "aria-label": set.patterns.join(", ") },
    tag(
      "h3",
      {},
      set.patterns.join(", "),
      tag("span", { class: `state ${isLive ? "profiling" : ""}` }, isLive ? "counting" : "ended"),
      tag(
        "span",
        { class: "status" },
        [origin, `counted for ${formatSeconds(Math.round(set.seconds))}`].filter(Boolean).join(", "),
      ),
      !owner && isLive && button("Remove", () => changeProbes(page, "DELETE", [{ name: set.name }])),
    ),
    set.notes.map((text) => note(sentence(text))),
    sortableTable(page.state, "probes_sort", columns, set.methods),
  );
}

/**
 * @param {Page} page
 * @param {Target} target
 */
function probesView(page, target) {
  const topic = `probes of ${target.id}`;
  /** @type {Answer<ProbeSet[]>} */
  const answer = page.sidecar.ask(
    "api/v1/probes",
    { target: target.id, group: "set" },
    { every: POLL_SECONDS, round: page.actions },
  );
  const own = (answer.value ?? []).filter(({ name }) => name.startsWith(OWN_SETS));
  const submit = (/** @type {SubmitEvent & {target: HTMLFormElement}} */ event) => {
    event.preventDefault();
    const form = new FormData(event.target);
    const methods = `${form.get("methods")}`.trim();
    const name = nameOfSet(methods);
    if (own.some((set) => set.name === name && set.state === "running"))
      page.say(topic, `${methods} is probed already.`);
    else changeProbes(page, "POST", [{ methods, name, wait: `${form.has("wait")}` }]);
  };
  const why = whyNotNow(target);
  const disabled = Boolean(why) || page.isActing(topic);
  return [
    tag(
      "form",
      { class: "tools", submit },
      tag("input", {
        type: "text",
        name: "methods",
        class: "wide",
        placeholder: "com.acme.Example.loop*",
        "aria-label": "Methods to probe",
        required: true,
      }),
      tag("label", {}, tag("input", { type: "checkbox", name: "wait" }), "Wait for the class to be loaded"),
      tag("button", { disabled }, "Probe"),
      own.length > 1 &&
        button("Remove all that the page added", () =>
          changeProbes(
            page,
            "DELETE",
            own.map(({ name }) => ({ name })),
          ),
        ),
    ),
    why && note(why),
    page.said(topic),
    answered(answer, (sets) =>
      sets.length ? sets.map((set) => probeSetView(page, target, set)) : emptiness(NO_PROBES),
    ),
  ];
}
