// A profile's call tree. It lives in flat arrays, and objects are made only for the calls that are looked at.

/**
 * @typedef {{name: string, delay: number, counts: number[]}} Waits
 * @typedef {{finest: number, coarsest: number, unit: string}} Intervals
 * @typedef {object} ProfileData as format=json gives it
 * @property {string} title
 * @property {string} value
 * @property {string} unit
 * @property {number} total
 * @property {number} [base_total]
 * @property {number} from
 * @property {number} to
 * @property {number} sampled_seconds
 * @property {number} [samples]
 * @property {Intervals} [intervals]
 * @property {number} [base_from]
 * @property {number} [base_to]
 * @property {number} [base_samples]
 * @property {Intervals} [base_intervals]
 * @property {number} [base_coarseness]
 * @property {{reverse: boolean, width: number, height: number, minwidth: number}} looks
 * @property {string[]} notes
 * @property {Waits[]} waits_by_class
 * @property {Waits[]} waits_by_thread
 * @property {[string, string][]} frames
 * @property {number[]} calls
 * @property {number[]} deviations
 *
 * @typedef {{name: string, self: Estimate, total: Estimate}} MethodSum
 */

class CallTree {
  /** @param {ProfileData} data */
  constructor(data) {
    this.data = data;
    this.compares = data.base_total !== undefined;
    const stride = this.compares ? 4 : 3;
    const count = data.calls.length / stride + 1;
    this.frame = new Int32Array(count).fill(-1);
    this.parent = new Int32Array(count);
    this.end = new Int32Array(count).map((_, index) => index + 1); // of its descendants, which follow it
    const own = new Float64Array(FIELDS * count);
    const lastAtDepth = [0];
    for (let index = 1, at = 0, deviation = 0; index < count; index++, at += stride) {
      this.frame[index] = data.calls[at];
      this.parent[index] = lastAtDepth[data.calls[at + 1] - 1];
      lastAtDepth[data.calls[at + 1]] = index;
      own[FIELDS * index] = data.calls[at + 2];
      own[FIELDS * index + 1] = this.compares ? data.calls[at + 3] : 0;
      if (own[FIELDS * index] === 0 && own[FIELDS * index + 1] === 0) continue;
      for (let field = 2; field < (this.compares ? FIELDS : 3); field++) {
        own[FIELDS * index + field] = data.deviations[deviation++] ** 2;
      }
    }
    const sums = own.slice();
    for (let index = count - 1; index > 0; index--) {
      const parent = this.parent[index];
      for (let field = 0; field < FIELDS; field++) sums[FIELDS * parent + field] += sums[FIELDS * index + field];
      this.end[parent] = Math.max(this.end[parent], this.end[index]);
    }
    this.self = new Estimates(own);
    this.total = new Estimates(sums);
  }

  /** @param {boolean} reversed */
  root(reversed) {
    const root = new Call(this, undefined, -1);
    this.total.addTo(0, root.estimate);
    root.reversed = reversed;
    for (let index = 1; reversed && index < this.frame.length; index++) {
      if (!this.self.isEmpty(index)) root.stacks.push(index, index);
    }
    return root;
  }

  /**
   * Which frames match, and the value of the stacks that have one.
   * @param {string} text
   */
  search(text) {
    const matches = matcherFor(text);
    const frames = this.data.frames.map(([name]) => matches(name));
    let total = 0;
    for (let index = 1; text !== "" && index < this.frame.length;) {
      total += frames[this.frame[index]] ? this.total.value(index) : 0;
      index = frames[this.frame[index]] ? this.end[index] : index + 1;
    }
    return { frames, total };
  }

  /** A recursive method counts once in a stack. The method that allocates or waits gets the self value of its class. */
  methods() {
    const { frames } = this.data;
    /** @type {MethodSum[]} */
    const sums = frames.map(([name]) => ({ name, self: new Estimate(), total: new Estimate() }));
    const countedUntil = new Int32Array(frames.length);
    for (let index = 1; index < this.frame.length; index++) {
      const frame = this.frame[index];
      const caller = this.frame[this.parent[index]];
      const owner = sums[frames[frame][1] === "class" && caller >= 0 && frames[caller][1] !== "label" ? caller : frame];
      this.self.addTo(index, owner.self);
      if (index < countedUntil[frame]) continue;
      countedUntil[frame] = this.end[index];
      this.total.addTo(index, sums[frame].total);
    }
    return sums.filter((_, frame) => frames[frame][1] !== "label");
  }
}

/** A node of the tree, or of the reversed tree, whose children are callers. */
class Call {
  /**
   * @param {CallTree} tree
   * @param {Call | undefined} parent
   * @param {number} frame
   */
  constructor(tree, parent, frame) {
    this.tree = tree;
    this.parent = parent;
    this.frame = frame;
    const [name, kind] = frame < 0 ? ["all", "label"] : tree.data.frames[frame];
    this.name = name;
    this.kind = kind;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
    /** @type {boolean} */
    this.reversed = parent?.reversed ?? false;
    this.index = 0;
    /** @type {number[]} reversed: for each stack, its leaf and the call that is next on the way to its root */
    this.stacks = [];
    this.self = 0;
    this.estimate = new Estimate(); // of its total
    /** @type {Call[] | undefined} */
    this.known = undefined;
  }

  get total() {
    return this.estimate.value;
  }

  /** @returns {Call[]} in the order of their names */
  children() {
    this.known ??= this.reversed ? this.callers() : this.callees();
    return this.known;
  }

  callees() {
    const { tree } = this;
    const found = [];
    for (let index = this.index + 1; index < tree.end[this.index]; index = tree.end[index]) {
      const call = new Call(tree, this, tree.frame[index]);
      Object.assign(call, { index, self: tree.self.value(index) });
      tree.total.addTo(index, call.estimate);
      found.push(call);
    }
    return found;
  }

  callers() {
    const { tree, stacks } = this;
    /** @type {Map<number, Call>} */
    const byFrame = new Map();
    for (let i = 0; i < stacks.length; i += 2) {
      const [leaf, next] = [stacks[i], stacks[i + 1]];
      if (next === 0) continue;
      const call = byFrame.get(tree.frame[next]) ?? new Call(tree, this, tree.frame[next]);
      byFrame.set(call.frame, call);
      call.stacks.push(leaf, tree.parent[next]);
      tree.self.addTo(leaf, call.estimate);
      call.self += next === leaf ? tree.self.value(leaf) : 0;
    }
    this.stacks = [];
    return [...byFrame.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
  }

  /** Three letters that stand for its name. */
  code() {
    let hash = 0;
    for (let i = 0; i < this.name.length; i++) hash = (hash * 31 + this.name.charCodeAt(i)) % 46649;
    return hash.toString(36).padStart(3, "0");
  }

  /** The way here from the root, short enough for a URL. */
  path() {
    let path = "";
    for (let call = /** @type {Call} */ (this); call.parent; call = call.parent) path = call.code() + path;
    return path;
  }

  /**
   * As far along the path as this tree goes.
   * @param {string} path
   */
  follow(path) {
    /** @type {Call} */
    let call = this;
    for (const code of path.match(/.../g) ?? []) {
      const next = call.children().find((child) => child.code() === code && child.total > 0);
      if (!next) break;
      call = next;
    }
    return call;
  }

  describe() {
    const { data } = this.tree;
    const value = `${formatValue(this.total, data.unit)} ${this.estimate.errorText(data)}`;
    const change = this.tree.compares ? `, ${this.estimate.changeText(data)}` : "";
    return `${this.name} (${value}, ${formatShare(this.total, data.total)}${change})`;
  }
}
