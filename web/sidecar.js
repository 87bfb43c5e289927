// Requests to the sidecar that served the page.

/**
 * @typedef {{name: string, title: string, profile: string, unit: string, snapshot: boolean}} EventType
 * @typedef {object} Target
 * @property {string} id
 * @property {number} pid
 * @property {string} service_name
 * @property {string} java_version
 * @property {string} state
 * @property {string} reason
 * @property {string} message
 * @property {Record<string, {state: string, message: string}>} events
 */

/**
 * The page may be under any prefix, with or without its last slash.
 * @param {string} path
 * @param {Record<string, string>} [parameters] empty ones are left out
 */
function sidecarUrl(path, parameters = {}) {
  const query = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value !== ""));
  return `${location.origin}${location.pathname.replace(/\/?$/, "/")}${path}?${query}`;
}

/**
 * Gives the JSON, or the sidecar's words on why there is none.
 * @param {string} path
 * @param {Record<string, string>} [parameters]
 * @param {string} [method]
 * @returns {Promise<unknown>} a string only for an error
 */
async function askSidecar(path, parameters = {}, method = "GET") {
  try {
    const response = await fetch(sidecarUrl(path, parameters), { method });
    return await (response.ok ? response.json() : response.text());
  } catch {
    return "The sidecar cannot be reached.";
  }
}

/** Lets only the answer to the newest of several requests through. */
class NewestOnly {
  count = 0;

  /**
   * @param {Promise<unknown>} request
   * @returns {Promise<unknown>} undefined if it has been overtaken
   */
  async await(request) {
    const own = ++this.count;
    const answer = await request;
    return own === this.count ? answer : undefined;
  }
}
