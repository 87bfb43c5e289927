// Tables that sort by any column, and histograms.

const TABLE_ROW_LIMIT = 500;

/**
 * A column of numbers has a value that is one.
 * @template Row
 * @typedef {{title: string, value: (row: Row) => number | string, show?: (row: Row) => Content}} Column
 */

/**
 * @template Row
 * @param {ViewState} state
 * @param {string} key of the state: a column's title. Numbers fall and names rise, unless a minus comes first
 * @param {Column<Row>[]} columns
 * @param {Row[]} rows
 * @param {string} [usualSort] the first column, if this is not given
 */
function sortableTable(state, key, columns, rows, usualSort = "") {
  const sort = state.get(key) || usualSort;
  const flipped = sort.startsWith("-");
  /** @param {string} title */
  const columnOf = (title) => columns.find((column) => column.title && column.title === title.replace(/^-/, ""));
  const sorting = columnOf(sort) ?? columnOf(usualSort) ?? columns[0];
  /** @param {Column<Row>} column */
  const isNumber = (column) => rows.length > 0 && typeof column.value(rows[0]) === "number";
  const sorted = rows
    .map((row) => ({ row, value: sorting.value(row) }))
    .sort(
      ({ value: a }, { value: b }) => (flipped ? -1 : 1) * (typeof a === "number" ? +b - a : a.localeCompare(`${b}`)),
    );
  const kinds = columns.map((column) => (isNumber(column) ? "number" : column.title ? "name" : "lead"));
  const heads = columns.map((column, index) => {
    const order = column === sorting && (isNumber(column) === flipped ? "ascending" : "descending");
    const click = () => state.go({ [key]: column === sorting && !flipped ? `-${column.title}` : column.title });
    return tag(
      "th",
      { class: kinds[index], "aria-sort": order },
      column.title && tag("button", { click }, column.title),
    );
  });
  const body = sorted.slice(0, TABLE_ROW_LIMIT).map(({ row }) =>
    tag(
      "tr",
      {},
      columns.map(({ value, show }, index) => tag("td", { class: kinds[index] }, show ? show(row) : `${value(row)}`)),
    ),
  );
  return tag(
    "div",
    { class: "table" },
    tag(
      "table",
      {},
      rows.length > TABLE_ROW_LIMIT &&
        tag("caption", {}, `The first ${TABLE_ROW_LIMIT} of ${formatCount(rows.length, "row")}`),
      tag("thead", {}, tag("tr", {}, heads)),
      tag("tbody", {}, body),
    ),
  );
}

/**
 * @template Row
 * @param {string} title
 * @param {(row: Row) => number} value
 * @param {(value: number) => Content} format
 * @returns {Column<Row>}
 */
function numberColumn(title, value, format) {
  return { title, value, show: (row) => format(value(row)) };
}

/** @param {number} count */
function showCount(count) {
  return formatValue(count, "count");
}

/** @param {number} bytes */
function showBytes(bytes) {
  return formatValue(bytes, "bytes");
}

/**
 * @param {string} title
 * @param {Content[]} content
 */
function titled(title, ...content) {
  return tag("section", { "aria-label": title }, tag("h2", {}, title), content);
}

/**
 * @param {Content} title
 * @param {number[]} counts of the lengths below 2^n nanoseconds, and at least half of that
 */
function histogram(title, counts) {
  const most = Math.max(...counts);
  const [first, last] = [counts.findIndex((count) => count > 0), counts.findLastIndex((count) => count > 0)];
  const rows = counts.slice(first, last + 1).map((count, offset) => {
    const bounds = [2 ** (first + offset - 1), 2 ** (first + offset)].map((bound) => formatValue(bound, "nanoseconds"));
    return tag(
      "div",
      {},
      tag("span", {}, bounds.join(" – ")),
      tag("span", {}, showCount(count)),
      tag("span", {}, tag("span", { class: "bar", style: `width: ${(100 * count) / most}%` })),
    );
  });
  return tag("figure", { class: "histogram" }, tag("figcaption", {}, title), rows);
}
