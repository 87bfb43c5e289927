// One event over time. Dragging, or the arrow keys, choose a range.

/**
 * @typedef {{start: number, end: number, totals: Record<string, {weight: number, sampled_seconds: number}>}} Step
 * @typedef {[number, number]} Span in Unix seconds
 */

/**
 * @param {EventType} type
 * @param {number} height a weight for each second, or of a snapshot
 */
function formatHeight(type, height) {
  if (type.unit !== "nanoseconds") return `${formatValue(height, type.unit)}${type.snapshot ? "" : "/s"}`;
  return `${Number((height / 1e9).toFixed(2))} ${type.name === "cpu" ? "cores" : "threads"}`;
}

const TIMELINE_HEIGHT = 30;
const KEY_STEPS = 50;
const SHORTEST_DRAG = 3;

class Timeline {
  /**
   * @param {EventType} type
   * @param {(span: Span | undefined, isBase: boolean) => void} onChoose with no span for the event alone
   */
  constructor(type, onChoose) {
    this.type = type;
    this.event = type.name;
    this.onChoose = onChoose;
    /** @type {{steps: Step[], shown: Span, range?: Span, base?: Span, picksBase: boolean}} */
    this.view = { steps: [], shown: [0, 1], picksBase: false };
    /** @type {{span: Span, isBase: boolean} | undefined} */
    this.pending = undefined;
    const { title } = type;
    this.button = element("button", { click: () => onChoose(undefined, false) }, title);
    const label = `${title} over time. The arrow keys move a range, with Shift they resize it, and Enter chooses it.`;
    this.canvas = element("canvas", { tabindex: "0", role: "application", "aria-label": label });
    this.track = element("div", { class: "track" }, this.canvas);
    this.peak = element("span", { class: "status" });
    this.element = element("div", { class: "timeline", "data-event": type.name }, this.button, this.track, this.peak);
    this.canvas.addEventListener("pointerdown", (down) => this.drag(down));
    this.canvas.addEventListener("keydown", (press) => this.press(press));
    this.canvas.addEventListener("blur", () => this.propose(undefined));
    new ResizeObserver(() => this.draw()).observe(this.track);
  }

  /** @param {Step} step */
  heightOf(step) {
    const total = step.totals[this.event];
    return !total ? 0 : this.type.snapshot ? total.weight : total.weight / total.sampled_seconds;
  }

  draw() {
    const { steps, shown, range, base } = this.view;
    const width = this.track.clientWidth;
    const context = freshContext(this.canvas, width, TIMELINE_HEIGHT);
    const style = getComputedStyle(this.element);
    /** @param {number} time */
    const place = (time) => ((time - shown[0]) / (shown[1] - shown[0])) * width;
    /** @type {[Span | undefined, string][]} */
    const bands = [
      [this.pending?.isBase ? this.pending.span : base, "--base"],
      [this.pending?.isBase === false ? this.pending.span : range, "--range"],
    ];
    for (const [span, colour] of bands) {
      context.fillStyle = style.getPropertyValue(colour);
      if (span) context.fillRect(place(span[0]), 0, place(span[1]) - place(span[0]) || 1, TIMELINE_HEIGHT);
    }
    // A sliver of time has too few samples to give a rate.
    const visible = steps.filter(
      (step) => step.end > shown[0] && (step.end - step.start >= 0.25 || this.type.snapshot),
    );
    const peak = Math.max(...visible.map((step) => this.heightOf(step)), 0);
    context.fillStyle = style.getPropertyValue("--bars");
    for (const step of visible) {
      const height = (this.heightOf(step) / (peak || 1)) * (TIMELINE_HEIGHT - 3);
      const left = Math.floor(place(step.start));
      context.fillRect(left, TIMELINE_HEIGHT - height, Math.max(Math.floor(place(step.end)) - left, 1), height);
    }
    this.peak.textContent = peak > 0 ? `up to ${formatHeight(this.type, peak)}` : "no samples";
  }

  /** @param {{span: Span, isBase: boolean} | undefined} pending */
  propose(pending) {
    this.pending = pending;
    this.draw();
  }

  /** @param {PointerEvent} down */
  drag(down) {
    const { shown, picksBase } = this.view;
    const { left, width } = this.canvas.getBoundingClientRect();
    /** @param {number} x */
    const timeAt = (x) => shown[0] + Math.min(Math.max((x - left) / width, 0), 1) * (shown[1] - shown[0]);
    const listening = new AbortController();
    const { signal } = listening;
    this.canvas.setPointerCapture(down.pointerId);
    this.canvas.addEventListener(
      "pointermove",
      (move) => {
        const [from, to] = [down.clientX, move.clientX].sort((a, b) => a - b);
        this.propose(
          to - from < SHORTEST_DRAG
            ? undefined
            : { span: [timeAt(from), timeAt(to)], isBase: picksBase || down.shiftKey },
        );
      },
      { signal },
    );
    this.canvas.addEventListener(
      "lostpointercapture",
      () => {
        listening.abort();
        this.commit();
      },
      { signal },
    );
  }

  commit() {
    const pending = this.view.steps.length > 0 ? this.pending : undefined;
    this.pending = undefined;
    this.onChoose(pending?.span, pending?.isBase ?? false);
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const { shown, range, picksBase } = this.view;
    const step = (shown[1] - shown[0]) / KEY_STEPS;
    const move = { ArrowLeft: -step, ArrowRight: step }[event.key];
    if (event.key === "Enter") this.commit();
    if (move === undefined) return;
    event.preventDefault();
    const [from, to] = this.pending?.span ?? range ?? [shown[1] - 5 * step, shown[1]];
    const start = event.shiftKey ? from : Math.min(Math.max(from + move, shown[0]), shown[1] - (to - from));
    const end = event.shiftKey ? Math.min(Math.max(to + move, from + step), shown[1]) : start + to - from;
    this.propose({ span: [start, end], isBase: picksBase });
  }
}
