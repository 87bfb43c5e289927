// What all views share. Text from a JVM only ever becomes a text node, never markup.
"use strict";

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | boolean | ((event: Event) => void)>} [attributes] a function is a listener
 * @param {(Node | string)[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") made.addEventListener(name, value);
    else if (value !== false) made.setAttribute(name, value === true ? "" : value);
  }
  made.append(...children);
  return made;
}

/** @param {string} id */
function byId(id) {
  const found = document.getElementById(id);
  if (!found) throw new Error(`the page has no ${id}`);
  return found;
}

/**
 * Replaces the children, and gives the focus back to the element that has the same data-key.
 * @param {HTMLElement} parent
 * @param {(Node | string)[]} children
 */
function refill(parent, children) {
  const focused = document.activeElement;
  const key = focused instanceof HTMLElement && parent.contains(focused) ? focused.dataset.key : undefined;
  parent.replaceChildren(...children);
  for (const each of key === undefined ? [] : parent.querySelectorAll("[data-key]")) {
    if (each instanceof HTMLElement && each.dataset.key === key) each.focus();
  }
}

/**
 * @param {Record<string, string>} labels by value
 * @param {string} chosen
 * @param {(value: string) => void} choose
 */
function choiceButtons(labels, chosen, choose) {
  return Object.entries(labels).map(([value, label]) =>
    element("button", { "aria-pressed": `${value === chosen}`, "data-key": value, click: () => choose(value) }, label),
  );
}

/** @type {Record<string, [number, string][]>} */
const UNITS = {
  nanoseconds: [
    [3600e9, " h"],
    [1e9, " s"],
    [1e6, " ms"],
    [1e3, " µs"],
    [1, " ns"],
  ],
  bytes: [
    [2 ** 40, " TiB"],
    [2 ** 30, " GiB"],
    [2 ** 20, " MiB"],
    [2 ** 10, " KiB"],
    [1, " B"],
  ],
};

/**
 * @param {number} value
 * @param {string} unit
 */
function formatValue(value, unit) {
  const scale = UNITS[unit]?.find(([size]) => Math.abs(value) >= size);
  if (!scale) return Math.round(value).toLocaleString("en");
  const scaled = value / scale[0];
  return `${Math.abs(scaled) >= 100 ? Math.round(scaled) : Number(scaled.toPrecision(3))}${scale[1]}`;
}

/**
 * @param {number} change
 * @param {string} unit
 */
function formatChange(change, unit) {
  return `${change > 0 ? "+" : ""}${formatValue(change, unit)}`;
}

/**
 * @param {number} change
 * @param {string} unit
 */
function changeLabel(change, unit) {
  return element("span", { class: change > 0 ? "more" : change < 0 ? "less" : "" }, formatChange(change, unit));
}

/**
 * @param {number} part
 * @param {number} whole
 */
function formatShare(part, whole) {
  return `${((100 * part) / Math.max(whole, 1)).toFixed(1)}%`;
}

/** @param {number} seconds since 1970 */
function formatTime(seconds) {
  const date = new Date(seconds * 1000);
  const day = date.toDateString() === new Date().toDateString() ? "" : `${date.toLocaleDateString()} `;
  return day + date.toLocaleTimeString("en-GB");
}

/**
 * Java's names are full of $, [ and (, so a name matches if it has the text, or else the text as a regular expression.
 * @param {string} text
 * @returns {(name: string) => boolean}
 */
function matcherFor(text) {
  /** @type {RegExp | undefined} */
  let pattern;
  try {
    pattern = new RegExp(text, "i");
  } catch {
    pattern = undefined;
  }
  const lower = text.toLowerCase();
  return (name) => text !== "" && (name.toLowerCase().includes(lower) || (pattern?.test(name) ?? false));
}

/**
 * Sizes a canvas for the screen's pixels, and clears it.
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {number} height
 */
function freshContext(canvas, width, height) {
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  canvas.style.width = `${width}px`;
  canvas.style.height = `${height}px`;
  const context = canvas.getContext("2d");
  if (!context) throw new Error("the browser cannot draw");
  context.scale(devicePixelRatio, devicePixelRatio);
  return context;
}
