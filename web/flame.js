// The flame graph. Only the rows in sight are drawn, so a deep or a wide one costs no more than a small one.

/** @type {Record<string, number>} as in exporters/formats/svg.c */
const HUES = { java: 120, class: 185, native: 0, stub: 0, "c++": 55, kernel: 28 };
const FOUND_COLOUR = "#e6f";
const LEAST_FOUND_WIDTH = 2;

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
 * Drops the package, then the class, and only then the end of the method. As in exporters/formats/svg.c.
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
  /** @param {Call} root */
  constructor(root) {
    const { looks } = root.tree.data;
    this.root = this.zoomed = this.chosen = root;
    this.search = root.tree.search("");
    /** @type {(zoom: string) => void} */
    this.onZoom = () => {};
    this.rowHeight = looks.height || 18;
    /** @type {Box[][]} */
    this.rows = [];
    this.canvas = document.createElement("canvas");
    this.extent = document.createElement("div");
    this.scroller = document.createElement("div");
    this.status = document.createElement("p");
    this.extent.append(this.canvas);
    this.scroller.append(this.extent);
    patchAttributes(this.scroller, {
      class: "flame",
      tabindex: "0",
      role: "application",
      "aria-label": "Flame graph. The arrow keys choose a frame, Enter zooms in and Escape zooms out.",
      style: looks.width > 0 && `width: ${looks.width}px`,
      scroll: () => this.draw(),
      keydown: (event) => this.press(event),
    });
    patchAttributes(this.canvas, {
      mousemove: (event) => this.choose(this.callAt(event)),
      click: (event) => this.zoom(this.callAt(event)),
    });
    patchAttributes(this.status, { class: "status", "aria-live": "polite" });
    this.status.textContent = root.describe();
    this.width = this.height = 0;
    new ResizeObserver(() => {
      if (this.scroller.clientWidth !== this.width || this.scroller.clientHeight !== this.height) this.layOut();
    }).observe(this.scroller);
  }

  /**
   * @param {string} zoom
   * @param {Search} search
   * @param {(zoom: string) => void} onZoom
   */
  show(zoom, search, onZoom) {
    const zoomed = this.root.follow(zoom);
    const hasChanged = zoomed !== this.zoomed || search !== this.search;
    if (zoomed !== this.zoomed && this.chosen !== zoomed) this.status.textContent = (this.chosen = zoomed).describe();
    Object.assign(this, { zoomed, search, onZoom });
    if (hasChanged) this.layOut();
    return [this.scroller, this.status];
  }

  layOut() {
    const least = this.root.tree.data.looks.minwidth || 0.5;
    this.width = this.scroller.clientWidth;
    if (this.width === 0) return;
    const scale = this.width / Math.max(this.zoomed.total, 1);
    this.rows = [];
    for (let /** @type {Call | undefined} */ call = this.zoomed; call; call = call.parent) {
      this.rows.unshift([{ call, left: 0, width: this.width }]);
    }
    for (let row = this.rows[this.zoomed.depth]; ; this.rows.push(row)) {
      row = row.flatMap(({ call: parent, left: start, width: room }) => {
        let end = start;
        const boxes = (room >= least ? parent.children() : []).map((call) => {
          const width = call.total * scale;
          return { call, left: (end += width) - width, width };
        });
        // One that is too narrow to draw stands for all the matches in it.
        return boxes.filter((box) => box.width >= least || this.search.beyond(box.call) > 0);
      });
      if (row.length === 0) break;
    }
    this.extent.style.height = `${this.rows.length * this.rowHeight}px`;
    this.canvas.style.height = "0";
    // The graph ends with the window, however much is above it.
    this.scroller.style.setProperty("--above", `${Math.ceil(this.scroller.getBoundingClientRect().top + scrollY)}px`);
    this.height = this.scroller.clientHeight;
    this.reveal(this.zoomed, this.height);
    // A server's stacks share a long trunk, and what tells them apart begins at its end.
    const trunk = this.rows.flatMap((row) => row.filter(({ width }) => width > this.width / 2));
    if (this.zoomed === this.root) this.reveal(trunk.at(-1)?.call ?? this.root, 0.4 * this.height);
    const matches = this.rows.slice(this.zoomed.depth).flatMap((row) => row.filter((box) => this.isFound(box)));
    if (matches.length > 0) this.reveal(matches.reduce((a, b) => (b.width > a.width ? b : a)).call, 0.6 * this.height);
    this.draw();
  }

  /** @param {Box} box */
  isFound({ call, width }) {
    return this.search.frames[call.frame] || (width < LEAST_FOUND_WIDTH && this.search.beyond(call) > 0);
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
   * @param {number} [room] for its children, in pixels. Without it, the graph scrolls no more than it must
   */
  reveal(call, room) {
    const { scroller } = this;
    const highest = this.top(call.depth) - this.rowHeight;
    const lowest = this.top(call.depth) + 2 * this.rowHeight - scroller.clientHeight;
    const wanted = room === undefined ? scroller.scrollTop : this.root.reversed ? lowest + room : highest - room;
    scroller.scrollTop = Math.min(Math.max(wanted, lowest), highest);
  }

  draw() {
    const { scrollTop, clientHeight } = this.scroller;
    const { canvas, width } = this;
    Object.assign(canvas, { width: width * devicePixelRatio, height: clientHeight * devicePixelRatio });
    Object.assign(canvas.style, { width: `${width}px`, height: `${clientHeight}px` });
    const context = canvas.getContext("2d");
    if (!context) return;
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = `${Math.min(12, this.rowHeight - 2)}px ui-monospace, monospace`;
    context.textBaseline = "middle";
    const characterWidth = context.measureText("m").width;
    this.rows.forEach((row, depth) => {
      const top = this.top(depth) - scrollTop;
      const boxes = top + this.rowHeight > 0 && top < clientHeight ? row : [];
      for (const box of [...boxes.filter((box) => !this.isFound(box)), ...boxes.filter((box) => this.isFound(box))]) {
        this.drawBox(context, box, top, characterWidth);
      }
    });
    this.outline(context);
  }

  /**
   * Light around dark, so that it shows on any colour.
   * @param {CanvasRenderingContext2D} context
   */
  outline(context) {
    const box = this.rows[this.chosen.depth]?.find(({ call }) => call === this.chosen);
    if (!box) return;
    const top = this.top(this.chosen.depth) - this.scroller.scrollTop;
    context.globalAlpha = 1;
    ["#fff", "#000"].forEach((colour, inset) => {
      Object.assign(context, { strokeStyle: colour, lineWidth: 2 - inset / 2 });
      context.strokeRect(
        box.left + 1.5 * inset,
        top + 1.5 * inset,
        Math.max(box.width - 1, 4) - 3 * inset,
        this.rowHeight - 1 - 3 * inset,
      );
    });
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Box} box
   * @param {number} top
   * @param {number} characterWidth
   */
  drawBox(context, box, top, characterWidth) {
    const { call, left, width } = box;
    const isFound = this.isFound(box);
    context.globalAlpha = call.depth < this.zoomed.depth ? 0.6 : 1;
    context.fillStyle = isFound ? FOUND_COLOUR : frameColour(call);
    context.fillRect(
      left,
      top,
      width > 3 ? width - 1 : Math.max(width, isFound ? LEAST_FOUND_WIDTH : 0),
      this.rowHeight - 1,
    );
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
    if (call && call !== this.zoomed) this.onZoom(call.path());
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
      this.reveal(this.chosen);
    }
  }
}
