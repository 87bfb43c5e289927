// Tables that sort by any column, and histograms.

const TABLE_ROW_LIMIT = 500;

/**
 * @template Row
 * @typedef {{title: string, value: (row: Row) => number | string, show?: (value: number, row: Row) => Node | string}} Column
 */

/**
 * @template Row
 * @param {Column<Row>[]} columns
 * @param {Row[]} rows
 * @param {string} sort a column's title; numbers fall and names rise, unless a minus comes first
 * @param {(sort: string) => void} onSort
 */
function sortableTable(columns, rows, sort, onSort) {
  const flipped = sort.startsWith("-");
  const key = columns.find(({ title }) => title === sort.replace(/^-/, "")) ?? columns[0];
  const sorted = [...rows].sort((a, b) => {
    const [first, second] = [key.value(a), key.value(b)];
    return (flipped ? -1 : 1) * (key.show ? Number(second) - Number(first) : `${first}`.localeCompare(`${second}`));
  });
  const heads = columns.map((column) => {
    const order = column === key && (Boolean(column.show) === flipped ? "ascending" : "descending");
    const click = () => onSort(column === key && !flipped ? `-${column.title}` : column.title);
    return element(
      "th",
      { class: column.show ? "number" : "", "aria-sort": order },
      element("button", { click, "data-key": column.title }, column.title),
    );
  });
  const body = sorted
    .slice(0, TABLE_ROW_LIMIT)
    .map((row) =>
      element(
        "tr",
        {},
        ...columns.map(({ value, show }) =>
          element("td", { class: show ? "number" : "name" }, show ? show(Number(value(row)), row) : `${value(row)}`),
        ),
      ),
    );
  const caption =
    rows.length > TABLE_ROW_LIMIT
      ? [element("caption", {}, `The first ${TABLE_ROW_LIMIT} of ${rows.length} rows`)]
      : [];
  return element(
    "table",
    {},
    ...caption,
    element("thead", {}, element("tr", {}, ...heads)),
    element("tbody", {}, ...body),
  );
}

/**
 * @param {CallTree} tree
 * @returns {Column<MethodSum>[]}
 */
function methodColumns(tree) {
  const { data } = tree;
  /** @type {("self" | "total")[]} */
  const parts = ["self", "total"];
  /** @type {Column<MethodSum>[]} */
  const amounts = parts.map((part) => ({
    title: part,
    value: (sum) => sum[part].value,
    show: (value, sum) =>
      element(
        "span",
        {},
        formatValue(value, data.unit),
        element("small", {}, sum[part].errorText(data)),
        element("small", {}, formatShare(value, data.total)),
      ),
  }));
  /** @type {Column<MethodSum>[]} */
  const changes = parts.map((part) => ({
    title: `${part} change`,
    value: (sum) => sum[part].rank(data),
    show: (_, sum) => sum[part].changeLabel(data),
  }));
  return [...amounts, ...(tree.compares ? changes : []), { title: "method", value: (sum) => sum.name }];
}

/**
 * @param {string} title
 * @param {number[]} counts of the lengths below 2^n nanoseconds, and at least half of that
 */
function histogram(title, counts) {
  const most = Math.max(...counts);
  const [first, last] = [counts.findIndex((count) => count > 0), counts.findLastIndex((count) => count > 0)];
  const rows = counts.slice(first, last + 1).map((count, offset) => {
    const bounds = [2 ** (first + offset - 1), 2 ** (first + offset)].map((bound) => formatValue(bound, "nanoseconds"));
    const bar = element("span", { class: "bar" });
    bar.style.width = `${(100 * count) / most}%`;
    return element(
      "div",
      {},
      element("span", {}, bounds.join(" – ")),
      element("span", {}, formatValue(count, "count")),
      element("span", {}, bar),
    );
  });
  return element("figure", { class: "histogram" }, element("figcaption", {}, title), ...rows);
}
