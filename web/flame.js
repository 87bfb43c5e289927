// The flame graph. Only the rows in sight are drawn, so a deep or a wide one costs no more than a small one.

/** @type {Record<string, number>} as in exporters/svg.c */
const HUES = { java: 120, class: 185, native: 0, stub: 0, "c++": 55, kernel: 28 };
const FOUND_COLOUR = "#e6f";

/** @param {Call} call */
function frameColour(call) {
  if (call.tree.compares) {
    if (!call.estimate.isSignificant(call.tree.data)) return "#ddd";
    const change = (call.total - call.estimate.base) / Math.max(call.total, call.estimate.base, 1);
    return `hsl(${change > 0 ? 0 : 215} 85% ${93 - 30 * Math.abs(change)}%)`;
  }
  if (!(call.kind in HUES)) return "hsl(0 0% 80%)";
  return `hsl(${HUES[call.kind]} ${["java", "class"].includes(call.kind) ? 50 : 85}% ${62 + ((call.frame * 7) % 12)}%)`;
}

/**
 * Drops the package, then the class, and only then the end of the method. As in exporters/svg.c.
 * @param {string} name
 * @param {number} room in characters
 */
function fitName(name, room) {
  let rest = name;
  for (let outer; rest.length > room && (outer = /^[\w$]+(\.|::)/.exec(rest));) rest = rest.slice(outer[0].length);
  return rest.length > room ? `${rest.slice(0, room - 1)}…` : rest;
}

/** @typedef {{call: Call, left: number, width: number}} Box */

class FlameGraph {
  /**
   * @param {Call} root
   * @param {string} zoom
   * @param {(zoom: string) => void} onZoom
   */
  constructor(root, zoom, onZoom) {
    const { looks } = root.tree.data;
    this.root = root;
    this.zoomed = this.chosen = root.follow(zoom);
    this.onZoom = onZoom;
    this.rowHeight = looks.height || 18;
    /** @type {boolean[]} */
    this.found = [];
    /** @type {Box[][]} */
    this.rows = [];
    this.canvas = element("canvas");
    this.extent = element("div", {}, this.canvas);
    const label = "Flame graph. The arrow keys choose a frame, Enter zooms in and Escape zooms out.";
    this.scroller = element(
      "div",
      { class: "flame", tabindex: "0", role: "application", "aria-label": label },
      this.extent,
    );
    if (looks.width) this.scroller.style.width = `${looks.width}px`;
    this.status = element("p", { class: "status", "aria-live": "polite" }, this.chosen.describe());
    this.element = element("div", {}, this.scroller, this.status);

    this.scroller.addEventListener("scroll", () => this.draw());
    this.scroller.addEventListener("keydown", (event) => this.press(event));
    this.canvas.addEventListener("mousemove", (event) => this.choose(this.callAt(event)));
    this.canvas.addEventListener("click", (event) => this.zoom(this.callAt(event)));
    this.width = this.height = 0;
    new ResizeObserver(() => {
      if (this.scroller.clientWidth !== this.width || this.scroller.clientHeight !== this.height) this.layOut();
    }).observe(this.scroller);
  }

  layOut() {
    const least = this.root.tree.data.looks.minwidth || 0.5;
    this.width = this.scroller.clientWidth;
    const scale = this.width / Math.max(this.zoomed.total, 1);
    this.rows = [];
    for (let /** @type {Call | undefined} */ call = this.zoomed; call; call = call.parent) {
      this.rows.unshift([{ call, left: 0, width: this.width }]);
    }
    for (let row = this.rows[this.zoomed.depth]; ; this.rows.push(row)) {
      row = row.flatMap(({ call: parent, left: start }) => {
        let end = start;
        const boxes = parent
          .children()
          .map((call) => ({ call, left: (end += call.total * scale) - call.total * scale, width: call.total * scale }));
        return boxes.filter((box) => box.width >= least);
      });
      if (row.length === 0) break;
    }
    this.extent.style.height = `${this.rows.length * this.rowHeight}px`;
    this.canvas.style.height = "0";
    // The root stays in sight, however much is above the graph.
    this.scroller.style.setProperty("--above", `${Math.ceil(this.scroller.getBoundingClientRect().top + scrollY)}px`);
    this.height = this.scroller.clientHeight;
    this.reveal(this.zoomed, true);
    this.draw();
  }

  /**
   * Where a row is in the whole graph. The root is at the bottom, unless the graph is reversed.
   * @param {number} depth
   */
  top(depth) {
    return (this.root.reversed ? depth : this.rows.length - 1 - depth) * this.rowHeight;
  }

  /**
   * @param {Call} call
   * @param {boolean} withChildren whether to give those all the room
   */
  reveal(call, withChildren) {
    const { scroller } = this;
    const highest = this.top(call.depth) - this.rowHeight;
    const lowest = this.top(call.depth) + 2 * this.rowHeight - scroller.clientHeight;
    const wanted = withChildren ? (this.root.reversed ? highest : lowest) : scroller.scrollTop;
    scroller.scrollTop = Math.min(Math.max(wanted, lowest), highest);
  }

  draw() {
    const { scrollTop, clientHeight } = this.scroller;
    const context = freshContext(this.canvas, this.width, clientHeight);
    context.font = `${Math.min(12, this.rowHeight - 2)}px ui-monospace, monospace`;
    context.textBaseline = "middle";
    const characterWidth = context.measureText("m").width;
    this.rows.forEach((row, depth) => {
      const top = this.top(depth) - scrollTop;
      for (const box of top + this.rowHeight > 0 && top < clientHeight ? row : [])
        this.drawBox(context, box, top, characterWidth);
    });
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Box} box
   * @param {number} top
   * @param {number} characterWidth
   */
  drawBox(context, { call, left, width }, top, characterWidth) {
    context.globalAlpha = call.depth < this.zoomed.depth ? 0.6 : 1;
    context.fillStyle = this.found[call.frame] ? FOUND_COLOUR : frameColour(call);
    context.fillRect(left, top, width > 3 ? width - 1 : width, this.rowHeight - 1);
    if (call === this.chosen) context.strokeRect(left + 0.5, top + 0.5, width - 2, this.rowHeight - 2);
    const room = Math.floor((width - 6) / characterWidth);
    if (room < 3) return;
    context.fillStyle = "#111";
    context.fillText(fitName(call.name, room), left + 3, top + this.rowHeight / 2);
  }

  /** @param {MouseEvent} event */
  callAt(event) {
    const row = Math.floor((event.offsetY + this.scroller.scrollTop) / this.rowHeight);
    const boxes = this.rows[this.root.reversed ? row : this.rows.length - 1 - row];
    return boxes?.find(({ left, width }) => event.offsetX >= left && event.offsetX < left + width)?.call;
  }

  /** @param {Call | undefined} call */
  choose(call) {
    if (!call || call === this.chosen) return;
    this.chosen = call;
    this.status.textContent = this.canvas.title = call.describe();
    this.draw();
  }

  /** @param {Call | undefined} call */
  zoom(call) {
    if (!call) return;
    this.zoomed = call;
    this.choose(call);
    this.layOut();
    this.onZoom(call.path());
  }

  /** @param {boolean[]} found for each frame */
  mark(found) {
    this.found = found;
    this.draw();
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const { chosen, rows } = this;
    const beside = rows[chosen.depth]?.map((box) => box.call) ?? [];
    const inner = (rows[chosen.depth + 1] ?? [])
      .filter((box) => box.call.parent === chosen)
      .sort((a, b) => b.width - a.width);
    /** @type {Record<string, Call | undefined>} */
    const moves = {
      [this.root.reversed ? "ArrowDown" : "ArrowUp"]: inner[0]?.call,
      [this.root.reversed ? "ArrowUp" : "ArrowDown"]: chosen.parent,
      ArrowLeft: beside[beside.indexOf(chosen) - 1],
      ArrowRight: beside[beside.indexOf(chosen) + 1],
    };
    if (event.key === "Enter" || event.key === "Escape") {
      this.zoom(event.key === "Enter" ? chosen : this.root);
    } else if (event.key in moves) {
      event.preventDefault();
      this.choose(moves[event.key]);
      this.reveal(this.chosen, false);
    }
  }
}
