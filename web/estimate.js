// How far a value from samples may be off, and whether a change is more than chance. As in src/model/estimate.c.

const LEAST_SIGNIFICANCE = 4;
const LEAST_CHANGE = 0.05;
const DEVIATIONS_IN_AN_ERROR = 1.96;

class Estimate {
  constructor() {
    this.value = this.base = this.variance = this.noise = this.baseNoise = 0;
  }

  /** @param {ProfileData} data */
  significance(data) {
    const { value, base } = this;
    const coarseness = data.base_coarseness ?? 1;
    const unit = this.noise / value || this.baseNoise / base / coarseness;
    const baseUnit = this.baseNoise / base || unit * coarseness;
    const expected = (value / unit + base / baseUnit) / (1 / unit + 1 / baseUnit);
    /** @type {(seen: number, each: number) => number} */
    const deviance = (seen, each) => (seen > 0 ? ((2 * seen) / each) * Math.log(seen / expected) : 0);
    return Math.sqrt(deviance(value, unit) + deviance(base, baseUnit)) || 0;
  }

  /** @param {ProfileData} data */
  isSignificant(data) {
    const large = Math.abs(this.value - this.base) >= LEAST_CHANGE * Math.max(this.value, this.base);
    return large && this.significance(data) >= LEAST_SIGNIFICANCE;
  }

  /**
   * Significant growth is highest and significant shrinking lowest, with the noise between them.
   * @param {ProfileData} data
   */
  rank(data) {
    const significance = this.significance(data);
    return Math.sign(this.value - this.base) * (this.isSignificant(data) ? significance : 1 - 1 / (1 + significance));
  }

  /** @param {ProfileData} data */
  errorText(data) {
    return `±${formatValue(DEVIATIONS_IN_AN_ERROR * Math.sqrt(this.variance), data.unit)}`;
  }

  /**
   * With its margin and its share, for a table.
   * @param {ProfileData} data
   */
  label(data) {
    const beside = [this.errorText(data), formatShare(this.value, data.total)];
    return [formatValue(this.value, data.unit), beside.map((text) => tag("small", {}, ` ${text}`))];
  }

  /** @param {ProfileData} data */
  changeText(data) {
    return `${formatChange(this.value - this.base, data.unit)}${this.isSignificant(data) ? "" : ", within noise"}`;
  }

  /** @param {ProfileData} data */
  changeLabel(data) {
    const change = this.value - this.base;
    if (this.isSignificant(data)) return changeLabel(change, data.unit);
    return tag("span", { class: "noise", title: "within noise" }, `${formatChange(change, data.unit)} ~`);
  }
}

/** An Estimate for each call of a tree, with an array for each field. One that is never written takes no memory. */
class Estimates {
  /** @param {number} count */
  constructor(count) {
    this.values = new Float64Array(count);
    this.bases = new Float64Array(count);
    this.variances = new Float64Array(count);
    this.noises = new Float64Array(count);
    this.baseNoises = new Float64Array(count);
  }

  /** @param {boolean} compares */
  fieldsInUse(compares) {
    return [this.values, this.variances, ...(compares ? [this.bases, this.noises, this.baseNoises] : [])];
  }

  /** @param {number} index */
  value(index) {
    return this.values[index];
  }

  /** @param {number} index */
  isEmpty(index) {
    return this.values[index] === 0 && this.bases[index] === 0;
  }

  /**
   * @param {number} index
   * @param {Estimate} sum
   */
  addTo(index, sum) {
    sum.value += this.values[index];
    sum.base += this.bases[index];
    sum.variance += this.variances[index];
    sum.noise += this.noises[index];
    sum.baseNoise += this.baseNoises[index];
  }
}
