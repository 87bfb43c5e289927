// The call tree, as a list of the rows that are open.

const TREE_ROW_LIMIT = 2000;
const SEARCHED_CALL_LIMIT = 200000;
const OPENED_MATCH_LIMIT = 20;
const OPENED_SHARE = 0.25;

class TreeView {
  /** @param {Call} root */
  constructor(root) {
    this.root = root;
    /** @type {Set<Call>} */
    this.open = new Set();
    /** @type {boolean[]} */
    this.found = [];
    this.element = element("div", { class: "tree", role: "tree", "aria-label": "Call tree" });
    // The heavy paths start open. A set's loop also visits what is added on the way.
    for (const call of this.open.add(root)) {
      for (const child of call.children()) if (child.total > root.total * OPENED_SHARE) this.open.add(child);
    }
  }

  /**
   * Opens a call, and goes on while one child has nearly all of it.
   * @param {Call} first
   */
  unfold(first) {
    for (let /** @type {Call | undefined} */ call = first; call;) {
      /** @type {number} */
      const most = call.total * 0.9;
      this.open.add(call);
      call = call.children().find((child) => child.total > most);
    }
  }

  /**
   * Opens the ways to the heaviest matches.
   * @param {boolean[]} found for each frame
   */
  mark(found) {
    this.found = found;
    const matches = [];
    const waiting = found.includes(true) ? [this.root] : [];
    for (let next = 0; next < Math.min(waiting.length, SEARCHED_CALL_LIMIT); next++) {
      if (found[waiting[next].frame]) matches.push(waiting[next]);
      else for (const child of waiting[next].children()) waiting.push(child);
    }
    for (const match of matches.sort((a, b) => b.total - a.total).slice(0, OPENED_MATCH_LIMIT)) {
      for (let call = match.parent; call; call = call.parent) this.open.add(call);
    }
    this.render();
    this.element.querySelector(".found")?.scrollIntoView({ block: "nearest" });
  }

  render() {
    const titles = ["total", "", "self", ...(this.root.tree.compares ? ["change"] : [])];
    const rows = [
      element("div", { class: "head", "aria-hidden": "true" }, ...titles.map((title) => element("span", {}, title))),
    ];
    const waiting = [this.root];
    for (let call; rows.length <= TREE_ROW_LIMIT && (call = waiting.pop());) {
      rows.push(this.row(call, rows.length));
      for (const child of this.open.has(call) ? [...call.children()].sort((a, b) => a.total - b.total) : [])
        waiting.push(child);
    }
    if (waiting.length > 0)
      rows.push(element("div", { class: "status" }, "There are more rows; close some to see them."));
    refill(this.element, rows);
  }

  /**
   * @param {Call} call
   * @param {number} position
   */
  row(call, position) {
    const { unit, total } = call.tree.data;
    const open = this.open.has(call);
    const leaf = call.children().length === 0;
    const name = element("span", { class: `name ${this.found[call.frame] ? "found" : ""}` }, call.name);
    const label = element(
      "span",
      { class: "label" },
      element("span", { class: "twist" }, leaf ? "" : open ? "▾" : "▸"),
      name,
    );
    label.style.paddingLeft = `${call.depth * 10}px`;
    name.style.borderColor = frameColour(call);
    const values = [
      formatValue(call.total, unit),
      formatShare(call.total, total),
      call.self ? formatValue(call.self, unit) : "",
    ];
    const cells = [...values, ...(call.tree.compares ? [call.estimate.changeLabel(call.tree.data)] : [])];
    const attributes = {
      role: "treeitem",
      tabindex: position === 1 ? "0" : "-1",
      "aria-level": `${call.depth + 1}`,
      "aria-expanded": !leaf && `${open}`,
      "data-key": `${position}`,
    };
    const row = element("div", attributes, ...cells.map((cell) => element("span", {}, cell)), label);
    row.addEventListener("click", () => this.toggle(call, !open));
    row.addEventListener("keydown", (event) => {
      const neighbour = { ArrowUp: row.previousElementSibling, ArrowDown: row.nextElementSibling }[event.key];
      const opens = { ArrowRight: true, ArrowLeft: false, Enter: !open, " ": !open }[event.key];
      if (neighbour instanceof HTMLElement) neighbour.focus();
      if (opens !== undefined) this.toggle(call, opens);
      if (neighbour || opens !== undefined) event.preventDefault();
    });
    return row;
  }

  /**
   * @param {Call} call
   * @param {boolean} open
   */
  toggle(call, open) {
    if (open) this.unfold(call);
    else this.open.delete(call);
    this.render();
  }
}
