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
 * @property {[number, string, number, number, number][]} lines
 * @property {number[]} own_code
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
    this.end = new Int32Array(count); // of its descendants, which follow it
    this.self = new Estimates(count);
    this.total = new Estimates(count);
    const { calls, deviations } = data;
    const { values, bases, variances, noises, baseNoises } = this.self;
    const lastAtDepth = [0];
    for (let index = 1, at = 0, deviation = 0; index < count; index++, at += stride) {
      this.frame[index] = calls[at];
      this.parent[index] = lastAtDepth[calls[at + 1] - 1];
      lastAtDepth[calls[at + 1]] = index;
      if (calls[at + 2] === 0 && (!this.compares || calls[at + 3] === 0)) continue;
      values[index] = calls[at + 2];
      variances[index] = deviations[deviation++] ** 2;
      if (!this.compares) continue;
      bases[index] = calls[at + 3];
      noises[index] = deviations[deviation++] ** 2;
      baseNoises[index] = deviations[deviation++] ** 2;
    }
    this.findEnds();
    const own = this.self.fieldsInUse(this.compares);
    this.total.fieldsInUse(this.compares).forEach((sums, field) => this.addUp(own[field], sums));
    /** @type {Map<string, unknown>} */
    this.kept = new Map();
    /** @type {Search | undefined} */
    this.lastSearch = undefined;
  }

  findEnds() {
    const { end, parent } = this;
    for (let index = end.length - 1; index >= 0; index--) {
      end[index] ||= index + 1;
      end[parent[index]] ||= end[index];
    }
  }

  /**
   * @param {Float64Array} own
   * @param {Float64Array} sums
   */
  addUp(own, sums) {
    const { parent } = this;
    sums.set(own);
    for (let index = sums.length - 1; index > 0; index--) sums[parent[index]] += sums[index];
  }

  /**
   * Makes something of this tree once.
   * @template Made
   * @param {string} key
   * @param {() => Made} make
   * @returns {Made}
   */
  keep(key, make) {
    if (!this.kept.has(key)) this.kept.set(key, make());
    return /** @type {Made} */ (this.kept.get(key));
  }

  /** @param {boolean} reversed */
  root(reversed) {
    const root = new Call(this, undefined, -1, reversed ? this.self : undefined);
    if (!reversed) root.add(0, 0);
    for (let index = 1; reversed && index < this.frame.length; index++) {
      if (!this.self.isEmpty(index)) root.add(index, index);
    }
    return root;
  }

  /**
   * All calls of one method as one. Where it is recursive, the outermost call stands for the stack.
   * @param {number} frame
   * @param {boolean} reversed
   */
  rootAt(frame, reversed) {
    const root = new Call(this, undefined, frame, reversed ? this.total : undefined);
    for (let index = 1; index < this.frame.length; index = this.frame[index] === frame ? this.end[index] : index + 1) {
      if (this.frame[index] === frame) root.add(index, this.parent[index]);
    }
    return root;
  }

  /** @param {string} text */
  search(text) {
    if (this.lastSearch?.text !== text) this.lastSearch = new Search(this, text);
    return this.lastSearch;
  }

  /**
   * A recursive method counts once in a stack. The method that allocates or waits gets the self value of its class.
   * @param {boolean} ownOnly keeps the application's own methods, each with the library code that it calls
   */
  methods(ownOnly) {
    const { frames } = this.data;
    const own = new Set(this.data.own_code);
    /** @type {MethodSum[]} */
    const sums = frames.map(([name]) => ({ name, self: new Estimate(), total: new Estimate() }));
    const countedUntil = new Int32Array(frames.length);
    const innermostOwn = new Int32Array(this.frame.length).fill(-1);
    for (let index = 1; index < this.frame.length; index++) {
      const frame = this.frame[index];
      const caller = this.frame[this.parent[index]];
      innermostOwn[index] = own.has(frame) ? frame : innermostOwn[this.parent[index]];
      const user = frames[frame][1] === "class" && caller >= 0 && frames[caller][1] !== "label" ? caller : frame;
      const owner = sums[ownOnly ? innermostOwn[index] : user];
      if (owner) this.self.addTo(index, owner.self);
      if (index < countedUntil[frame]) continue;
      countedUntil[frame] = this.end[index];
      this.total.addTo(index, sums[frame].total);
    }
    return sums.filter((_, frame) => (ownOnly ? own.has(frame) : frames[frame][1] !== "label"));
  }
}

/** Where the frames that match a text are. */
class Search {
  /**
   * @param {CallTree} tree
   * @param {string} text
   */
  constructor(tree, text) {
    const matches = matcherFor(text);
    const count = text === "" ? 0 : tree.frame.length;
    this.text = text;
    this.frames = tree.data.frames.map(([name]) => matches(name));
    this.above = new Uint8Array(count); // whether a call or one of its callers matches
    this.below = new Float64Array(count); // the value of its stacks that match at it or in a callee
    for (let index = 1; index < count; index++) {
      this.above[index] = Number(this.frames[tree.frame[index]]) || this.above[tree.parent[index]];
    }
    for (let index = count - 1; index > 0; index--) {
      if (this.frames[tree.frame[index]]) this.below[index] = tree.total.value(index);
      this.below[tree.parent[index]] += this.below[index];
    }
    this.total = this.below[0] ?? 0;
  }

  /**
   * The value of the call's stacks that match at it, or further from its root.
   * @param {Call} call
   */
  beyond(call) {
    if (this.total === 0) return 0;
    if (this.frames[call.frame]) return call.total;
    let sum = 0;
    for (let i = 0; i < call.parts.length; i += 2) {
      const [index, next] = [call.parts[i], call.parts[i + 1]];
      sum += call.weights ? this.above[next] * call.weights.value(index) : this.below[index];
    }
    return sum;
  }
}

/** A node of the tree, or of a reversed tree, whose children are callers. */
class Call {
  /**
   * @param {CallTree} tree
   * @param {Call | undefined} parent
   * @param {number} frame
   * @param {Estimates | undefined} weights of its parts, if it is reversed
   */
  constructor(tree, parent, frame, weights) {
    this.tree = tree;
    this.parent = parent;
    this.frame = frame;
    const [name, kind] = frame < 0 ? ["all", "label"] : tree.data.frames[frame];
    this.name = name;
    this.kind = kind;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
    this.weights = weights;
    this.reversed = weights !== undefined;
    /** @type {number[]} pairs: a call of the tree that is in this sum, and the next on its way to the tree's root */
    this.parts = [];
    this.self = 0;
    this.estimate = new Estimate(); // of its total
    /** @type {Call[] | undefined} */
    this.known = undefined;
  }

  get total() {
    return this.estimate.value;
  }

  /**
   * @param {number} index
   * @param {number} next
   */
  add(index, next) {
    this.parts.push(index, next);
    (this.weights ?? this.tree.total).addTo(index, this.estimate);
    if (!this.reversed || next === this.tree.parent[index]) this.self += this.tree.self.value(index);
  }

  /** @returns {Call[]} in the order of their names */
  children() {
    if (this.known) return this.known;
    const { tree, parts } = this;
    /** @type {Map<number, Call>} */
    const byFrame = new Map();
    /** @param {number} index */
    const childAt = (index) => {
      const call = byFrame.get(tree.frame[index]) ?? new Call(tree, this, tree.frame[index], this.weights);
      byFrame.set(call.frame, call);
      return call;
    };
    for (let i = 0; i < parts.length; i += 2) {
      const [index, next] = [parts[i], parts[i + 1]];
      if (this.reversed && next > 0) childAt(next).add(index, tree.parent[next]);
      for (let callee = index + 1; !this.reversed && callee < tree.end[index]; callee = tree.end[callee]) {
        childAt(callee).add(callee, index);
      }
    }
    this.known = [...byFrame.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
    return this.known;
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
