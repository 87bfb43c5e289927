// From the endpoints to their slow requests, and to where one request's time went.

/**
 * @typedef {{endpoint: string, requests: number, p50_seconds: number | null, p99_seconds: number | null} &
 *   Record<`${"cpu_seconds" | "wall_seconds" | "lock_seconds" | "alloc_bytes"}${"" | "_error"}`, number>} Endpoint
 * @typedef {{trace_id: string, span_id: string, endpoint: string, start: number, duration_seconds: number, target: string}} SlowRequest
 */

const LISTED_REQUESTS = 100;
const REQUEST_EVENTS = ["wall", "cpu", "alloc", "lock", "exceptions"];
const NO_REQUEST = { trace_id: "", span_id: "" };

/**
 * It may be in any of the JVMs.
 * @param {Page} page
 * @param {string} text an id, or a header or a URL that has one
 */
async function openTrace(page, text) {
  const id = /(?<![0-9a-f])([0-9a-f]{32}|[0-9a-f]{16})(?![0-9a-f])/.exec(text.toLowerCase())?.[1];
  if (!text) return page.state.go(NO_REQUEST);
  if (!id) return page.say("trace", `“${text}” has no trace id, which is 32 or 16 hexadecimal digits.`);
  const asked = location.hash;
  const { value } = /** @type {Answer<SlowRequest[]>} */ (
    await page.act("trace", "GET", "api/v1/requests", { trace_id: id })
  );
  const target = value?.find((each) => each.target === page.state.get("target"))?.target ?? value?.[0]?.target;
  if (location.hash === asked)
    page.state.go({ trace_id: id, span_id: "", ...FRESH_VIEW, ...(target && { target }) }, false);
}

/**
 * @param {Page} page
 * @param {Endpoint[]} endpoints
 */
function endpointsTable({ state }, endpoints) {
  /** @type {(title: string, event: string, key: "cpu_seconds" | "wall_seconds" | "lock_seconds" | "alloc_bytes") => Column<Endpoint>} */
  const cost = (title, event, key) => ({
    title,
    value: (row) => row[key],
    show: (row) => {
      const format = key === "alloc_bytes" ? showBytes : formatSeconds;
      const changes = {
        ...eventChanges(state, event),
        endpoint: row.endpoint,
        thread: "",
        include: "",
        state: "",
        slower_than: "",
      };
      return [
        row[key] > 0 ? state.link(changes, format(row[key])) : "0",
        tag("small", {}, ` ±${format(row[`${key}_error`])}`),
      ];
    },
  });
  /** @param {number} seconds */
  const latency = (seconds) => (seconds ? formatSeconds(seconds) : "");
  /** @type {Column<Endpoint>[]} */
  const columns = [
    {
      title: "endpoint",
      value: (row) => row.endpoint,
      show: ({ endpoint }) =>
        state.link({ endpoint }, endpoint, { "aria-current": endpoint === state.get("endpoint") && "true" }),
    },
    numberColumn("requests", (row) => row.requests, showCount),
    numberColumn("p50", (row) => row.p50_seconds ?? 0, latency),
    numberColumn("p99", (row) => row.p99_seconds ?? 0, latency),
    cost("wall time", "wall", "wall_seconds"),
    cost("CPU", "cpu", "cpu_seconds"),
    cost("lock waits", "lock", "lock_seconds"),
    cost("allocated", "alloc", "alloc_bytes"),
  ];
  return sortableTable(state, "endpoints_sort", columns, endpoints, "wall time");
}

/**
 * @param {ViewState} state
 * @param {SlowRequest[]} requests
 * @param {Headers} headers
 */
function slowRequestsTable(state, requests, headers) {
  if (requests.length === 0) return emptiness(`No request was slow ${coveredBy(headers)}.`);
  const complete = Number(headers.get("X-Sidelight-Complete-From"));
  /** @type {Column<SlowRequest>[]} */
  const columns = [
    numberColumn("duration", (row) => row.duration_seconds, formatSeconds),
    numberColumn(
      "start",
      (row) => row.start,
      (time) => formatTime(time),
    ),
    { title: "endpoint", value: (row) => row.endpoint },
    {
      title: "trace",
      value: (row) => row.trace_id,
      show: ({ trace_id, span_id }) => state.link({ trace_id, span_id, ...FRESH_VIEW }, trace_id || span_id),
    },
  ];
  return [
    requests.length === LISTED_REQUESTS && tag("p", { class: "status" }, `These are the ${LISTED_REQUESTS} slowest.`),
    complete > requests[requests.length - 1].duration_seconds &&
      note(`There were too many to keep, so some that took less than ${formatSeconds(complete)} are missing.`),
    sortableTable(state, "requests_sort", columns, requests),
  ];
}

/**
 * A request has its own time, so the range does not count.
 * @param {Page} page
 * @param {Content} field
 */
function oneRequestView(page, field) {
  const { state } = page;
  const types = page.types.filter(
    ({ name }) => REQUEST_EVENTS.includes(name) && page.target()?.events[name]?.state !== "off",
  );
  const event = state.get("request_event");
  return [
    tag(
      "div",
      { class: "tools" },
      state.link(NO_REQUEST, "All requests"),
      field,
      choiceButtons("Event", Object.fromEntries(types.map(({ name, title }) => [name, title])), event, (chosen) =>
        state.go({ request_event: chosen, zoom: "" }),
      ),
    ),
    page.said("trace"),
    loadedViewer(page, event, state.pick("target", "trace_id", "span_id"), ""),
  ];
}

/** @param {Page} page */
function requestsView(page) {
  const { state, sidecar } = page;
  const field = textField("Trace id", state.get("trace_id"), (text) => openTrace(page, text), {
    class: "wide",
    placeholder: "Paste a trace id",
  });
  if (state.get("trace_id") || state.get("span_id")) return oneRequestView(page, field);
  const range = state.pick("target", "from", "to");
  const endpoint = state.get("endpoint");
  /** @type {Answer<Endpoint[]>} */
  const endpoints = sidecar.ask("api/v1/endpoints", range);
  /** @type {Answer<SlowRequest[]>} */
  const requests = sidecar.ask("api/v1/requests", {
    ...range,
    endpoint: endpoint && `=${endpoint}`,
    limit: `${LISTED_REQUESTS}`,
  });
  const advice = page.target()?.spans.message;
  return [
    timelinesView(page, (course) => eventTracks(page, course, ({ name }) => ["cpu", "lock"].includes(name))),
    rangeTools(page, field),
    page.said("trace"),
    advice && !endpoints.problem && note(sentence(advice)),
    titled(
      "Endpoints",
      page.aboutTarget(endpoints, (rows, headers) =>
        rows.length
          ? [tag("p", { class: "status" }, `Of the time ${coveredBy(headers)}.`), endpointsTable(page, rows)]
          : emptiness(`No request was seen ${coveredBy(headers)}.`),
      ),
    ),
    !endpoints.problem &&
      titled(
        "Slow requests",
        endpoint &&
          button(`${CHIPS.endpoint} ${endpoint}`, () => state.go({ endpoint: "" }), {
            class: "chip",
            title: "Remove this filter",
          }),
        answered(requests, (rows, headers) => slowRequestsTable(state, rows, headers)),
      ),
  ];
}
