// All that decides what is shown. It lives in the URL's fragment and nowhere else, so a link shows the same.

/** @typedef {Record<string, string>} Changes an empty value stands for the default */

class ViewState {
  /**
   * @param {Record<string, string>} defaults
   * @param {(isStep: boolean) => void} onChange
   */
  constructor(defaults, onChange) {
    this.defaults = defaults;
    this.onChange = onChange;
    addEventListener("popstate", () => onChange(true));
  }

  /** @param {string} key */
  get(key) {
    return new URLSearchParams(location.hash.slice(1)).get(key) || (this.defaults[key] ?? "");
  }

  /** @param {string[]} keys */
  pick(...keys) {
    return Object.fromEntries(keys.map((key) => [key, this.get(key)]));
  }

  /** Whether the range moves along with the present. The tab remembers that, but a link's range stands still. */
  get follows() {
    return history.state?.follows === true;
  }

  /** @param {Changes} changes */
  href(changes) {
    const all = new URLSearchParams(location.hash.slice(1));
    for (const [key, value] of Object.entries(changes)) {
      if (value === "" || value === this.defaults[key]) all.delete(key);
      else all.set(key, value);
    }
    return `#${all.toString().replaceAll("%3A", ":")}`;
  }

  /**
   * A step, which the browser's Back undoes.
   * @param {Changes} changes
   * @param {boolean} [follows]
   */
  go(changes, follows = this.follows && !("from" in changes || "to" in changes)) {
    history.pushState({ follows }, "", this.href(changes));
    this.onChange(true);
  }

  /**
   * @param {Changes} changes
   * @param {boolean} [follows]
   */
  replace(changes, follows = this.follows) {
    history.replaceState({ follows }, "", this.href(changes));
    this.onChange(false);
  }

  /**
   * @param {Changes} changes
   * @param {Content} label
   * @param {Attributes} [attributes]
   */
  link(changes, label, attributes = {}) {
    const click = (/** @type {MouseEvent} */ event) => {
      if (event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      this.go(changes);
    };
    return tag("a", { href: this.href(changes), click, ...attributes }, label);
  }
}
