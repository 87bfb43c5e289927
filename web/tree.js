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
    /** @type {Search | undefined} */
    this.search = undefined;
    this.element = document.createElement("div");
    patchAttributes(this.element, { class: "tree", role: "tree", "aria-label": "Call tree" });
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
   * @param {Search} search
   */
  show(search) {
    if (search === this.search) return this.element;
    this.search = search;
    const found = search.frames;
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
    // By then it is in the document.
    queueMicrotask(() => this.element.querySelector(".found")?.scrollIntoView({ block: "nearest" }));
    return this.element;
  }

  render() {
    const titles = ["total", "", "self", ...(this.root.tree.compares ? ["change"] : [])];
    const rows = [];
    const waiting = [this.root];
    for (let call; rows.length < TREE_ROW_LIMIT && (call = waiting.pop());) {
      rows.push(this.row(call));
      for (const child of this.open.has(call) ? [...call.children()].sort((a, b) => a.total - b.total) : [])
        waiting.push(child);
    }
    patch(this.element, [
      tag(
        "div",
        { class: "head", "aria-hidden": "true" },
        titles.map((title) => tag("span", {}, title)),
      ),
      rows,
      waiting.length > 0 && tag("div", { class: "status" }, "There are more rows; close some to see them."),
    ]);
  }

  /** @param {Call} call */
  row(call) {
    const { data, compares } = call.tree;
    const open = this.open.has(call);
    const leaf = call.children().length === 0;
    const cells = [
      formatValue(call.total, data.unit),
      formatShare(call.total, data.total),
      call.self ? formatValue(call.self, data.unit) : "",
      ...(compares ? [call.estimate.changeLabel(data)] : []),
    ];
    const name = {
      class: `name ${this.search?.frames[call.frame] ? "found" : ""}`,
      style: `border-color: ${frameColour(call)}`,
    };
    return tag(
      "div",
      {
        role: "treeitem",
        tabindex: call.parent ? "-1" : "0",
        "aria-level": `${call.depth + 1}`,
        "aria-expanded": !leaf && `${open}`,
        click: () => this.toggle(call, !open),
        keydown: (event) => this.press(event, call),
      },
      cells.map((cell) => tag("span", {}, cell)),
      tag(
        "span",
        { class: "label", style: `padding-left: ${call.depth * 10}px` },
        tag("span", { class: "twist" }, leaf ? "" : open ? "▾" : "▸"),
        tag("span", name, call.name),
      ),
    );
  }

  /**
   * @param {KeyboardEvent & {currentTarget: Element}} event
   * @param {Call} call
   */
  press(event, call) {
    const row = event.currentTarget;
    const open = this.open.has(call);
    const neighbour = { ArrowUp: row.previousElementSibling, ArrowDown: row.nextElementSibling }[event.key];
    const opens = { ArrowRight: true, ArrowLeft: false, Enter: !open, " ": !open }[event.key];
    if (neighbour instanceof HTMLElement) neighbour.focus();
    if (opens !== undefined) this.toggle(call, opens);
    if (neighbour || opens !== undefined) event.preventDefault();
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
