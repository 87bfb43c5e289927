// Requests to the sidecar that served the page. A view asks for what it shows each time that it is drawn, and gets the
// answer to just that question. What no view asks for any more is dropped, so a late answer has nowhere to go.

const POLL_SECONDS = 3;
const PATIENCE_SECONDS = 120;

/**
 * @template Value
 * @typedef {object} Answer empty until it has come
 * @property {Value} [value]
 * @property {Headers} [headers]
 * @property {number} [status]
 * @property {string} [problem] a sentence
 * @property {boolean} [isLost] the problem is that the sidecar did not answer
 */

/**
 * @typedef {object} Asking
 * @property {string} [topic] an answer on the same topic stays until the new one is there
 * @property {number} [every] seconds after which it is asked again
 * @property {number} [round] a new one asks again
 *
 * @typedef {{url: string, round?: number, askedAt: number, answer: Answer<unknown>, pending?: AbortController}} Question
 */

/**
 * The page may be under any prefix, with or without its last slash.
 * @param {string} path
 * @param {Record<string, string>} [parameters] empty ones are left out
 */
function sidecarUrl(path, parameters = {}) {
  return `${location.origin}${location.pathname.replace(/\/?$/, "/")}${path}?${queryOf(parameters)}`;
}

/** @param {Record<string, string>} parameters of which the empty ones are left out */
function queryOf(parameters) {
  return `${new URLSearchParams(Object.entries(parameters).filter(([, value]) => value !== ""))}`;
}

/**
 * @param {string} url
 * @param {string} method
 * @param {AbortSignal} signal
 * @returns {Promise<Answer<unknown>>}
 */
async function fetchAnswer(url, method, signal) {
  try {
    const response = await fetch(url, { method, signal });
    const { headers, status, statusText } = response;
    if (!headers.has("X-Sidelight-Run")) {
      return {
        isLost: true,
        problem: `A proxy answered in the sidecar's place, with ${`${status} ${statusText}`.trim()}.`,
      };
    }
    if (status === 401)
      return { isLost: true, problem: "The sidecar wants its token. Reload the page, and give that as the password." };
    if (!response.ok) return { headers, status, problem: sentence(await response.text()) };
    return {
      headers,
      value: await (headers.get("Content-Type") === "application/json" ? response.json() : response.text()),
    };
  } catch {
    return {
      isLost: true,
      problem: signal.aborted ? "The sidecar does not answer." : "The sidecar cannot be reached.",
    };
  }
}

class Sidecar {
  /** @param {() => void} onChange */
  constructor(onChange) {
    this.onChange = onChange;
    /** @type {Map<string, Question>} */
    this.questions = new Map();
    /** @type {Set<string>} */
    this.wanted = new Set();
  }

  /**
   * @template Value
   * @param {string} path
   * @param {Record<string, string>} parameters
   * @param {Asking} [asking]
   * @returns {Answer<Value>}
   */
  ask(path, parameters, { topic, every = Infinity, round } = {}) {
    const url = sidecarUrl(path, parameters);
    const key = topic ?? url;
    const question = this.questions.get(key) ?? { url: "", askedAt: 0, answer: {} };
    this.questions.set(key, question);
    this.wanted.add(key);
    const wait = question.answer.isLost ? POLL_SECONDS : every;
    const isDue = !question.pending && performance.now() - question.askedAt > wait * 1000 - 100;
    // An answer that takes longer than the present takes to move on would otherwise never come.
    if (isDue || (question.url !== url && !question.pending) || question.round !== round) {
      Object.assign(question, { url, round, askedAt: performance.now() });
      this.load(question);
    }
    return /** @type {Answer<Value>} */ (question.answer);
  }

  /**
   * @param {string} topic
   * @returns {Answer<unknown>}
   */
  last(topic) {
    return this.questions.get(topic)?.answer ?? {};
  }

  /** @param {Question} question */
  async load(question) {
    question.pending?.abort();
    const own = (question.pending = new AbortController());
    const answer = await fetchAnswer(
      question.url,
      "GET",
      AbortSignal.any([own.signal, AbortSignal.timeout(PATIENCE_SECONDS * 1000)]),
    );
    if (own.signal.aborted) return;
    Object.assign(question, { answer, pending: undefined });
    this.onChange();
  }

  /** Drops what has not been asked for since the last time. */
  sweep() {
    for (const [key, question] of this.questions) {
      if (!this.wanted.has(key) && this.questions.delete(key)) question.pending?.abort();
    }
    this.wanted.clear();
  }

  /** For when all answers may have become untrue. */
  forget() {
    this.wanted.clear();
    this.sweep();
  }

  /** Whether what is shown waits for an answer, other than for one that only keeps it up to date. */
  get isBusy() {
    return [...this.questions.values()].some(({ answer, pending }) => pending && !answer.headers && !answer.problem);
  }
}

/**
 * @template Value
 * @param {Answer<Value>} answer
 * @param {(value: Value, headers: Headers) => Content} show
 */
function answered({ value, headers, problem }, show) {
  if (value !== undefined && headers) return show(value, headers);
  return problem
    ? tag("p", { class: "note", role: "alert" }, problem)
    : tag("p", { class: "empty loading" }, "Loading…");
}

/**
 * The time that a list really covers.
 * @param {Headers} headers
 */
function coveredBy(headers) {
  return formatPeriod(Number(headers.get("X-Sidelight-From")), Number(headers.get("X-Sidelight-To")));
}
