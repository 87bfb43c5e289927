// The table of a profile's methods, and the view of one of them.

/**
 * @param {ViewState} state
 * @param {string} method
 * @param {Content} [label]
 */
function methodLink(state, method, label = method) {
  return state.link({ view: "method", method, callers_zoom: "", callees_zoom: "" }, label);
}

/**
 * @template Row
 * @param {CallTree} tree
 * @param {Record<string, (row: Row) => Estimate>} parts by their titles
 * @returns {Column<Row>[]}
 */
function estimateColumns({ data, compares }, parts) {
  /** @type {Column<Row>[]} */
  const amounts = Object.entries(parts).map(([title, part]) => ({
    title,
    value: (row) => part(row).value,
    show: (row) => part(row).label(data),
  }));
  /** @type {Column<Row>[]} */
  const changes = Object.entries(compares ? parts : {}).map(([title, part]) => ({
    title: `${title} change`,
    value: (row) => part(row).rank(data),
    show: (row) => part(row).changeLabel(data),
  }));
  return [...amounts, ...changes];
}

/**
 * @param {ViewState} state
 * @returns {Column<{name: string}>}
 */
function methodColumn(state) {
  return { title: "method", value: ({ name }) => name, show: ({ name }) => methodLink(state, name) };
}

/**
 * @param {ViewState} state
 * @param {CallTree} tree
 */
function methodsView(state, tree) {
  const ownOnly = state.get("own") === "1";
  const text = state.get("search");
  const matches = matcherFor(text);
  const sums = tree
    .keep(`methods ${ownOnly}`, () => tree.methods(ownOnly))
    .filter(({ name }) => !text || matches(name));
  if (sums.length === 0)
    return emptiness(text ? "No method matches the search." : "No stack has code of the application's own.");
  /** @type {Column<MethodSum>[]} */
  const columns = estimateColumns(tree, { self: (sum) => sum.self, total: (sum) => sum.total });
  return [
    ownOnly && tag("p", { class: "status" }, "A method's self value includes the library code that it calls."),
    sortableTable(state, "sort", [...columns, methodColumn(state)], sums, tree.compares ? "self change" : "self"),
  ];
}

/**
 * @param {ViewState} state
 * @param {CallTree} tree
 * @param {number} frame
 */
function linesTable(state, { data }, frame) {
  const lines = data.lines
    .filter(([own]) => own === frame)
    .map(([, file, line, value, deviation]) => ({
      place: line ? `${file}:${line}` : "unknown",
      total: Object.assign(new Estimate(), { value, variance: deviation ** 2 }),
    }));
  if (lines.length === 0) return emptiness("It has no lines here.");
  /** @type {Column<(typeof lines)[number]>[]} */
  const columns = [
    { title: "total", value: ({ total }) => total.value, show: ({ total }) => total.label(data) },
    { title: "line", value: ({ place }) => place },
  ];
  return sortableTable(state, "lines_sort", columns, lines);
}

/**
 * @param {ViewState} state
 * @param {CallTree} tree
 */
function methodView(state, tree) {
  const name = state.get("method");
  const frame = tree.data.frames.findIndex(([own]) => own === name);
  if (frame < 0) return emptiness(`${name} is in no stack of this profile.`);
  const sides = ["callers", "callees"].map((side) => {
    const graph = tree.keep(`${side} ${name}`, () => new FlameGraph(tree.rootAt(frame, side === "callers")));
    const calls = graph.root.children();
    /** @type {Column<Call>[]} */
    const columns = estimateColumns(tree, { total: (call) => call.estimate });
    return {
      root: graph.root,
      table: calls.length
        ? sortableTable(state, `${side}_sort`, [...columns, methodColumn(state)], calls)
        : emptiness("None."),
      graph: graph.show(state.get(`${side}_zoom`), tree.search(state.get("search")), (zoom) =>
        state.go({ [`${side}_zoom`]: zoom }),
      ),
    };
  });
  const [callers, callees] = sides;
  return tag(
    "div",
    { class: "method" },
    tag("p", { class: "name" }, tag("strong", {}, callees.root.describe())),
    tag(
      "div",
      { class: "columns" },
      titled("Called by", callers.table),
      titled("Calls", callees.table),
      titled("Hottest lines", linesTable(state, tree, frame)),
    ),
    titled("All its callees", callees.graph),
    titled("All its callers", callers.graph),
  );
}
