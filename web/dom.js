// A view is a function that describes elements, and patch() makes the document agree with it. Elements that stay are
// never replaced, so they keep their focus, their selection and a click that has begun.
// Text from a JVM only ever becomes a text node, never markup.
"use strict";

/**
 * @typedef {Record<string, string | boolean | undefined | ((event: never) => void)>} Attributes a function is a listener
 * @typedef {Tag | Node | string | boolean | undefined | ContentList} Content
 * @typedef {{[index: number]: Content, length: number}} ContentList
 */

const SVG_TAGS = ["svg", "path"];
const PROPERTIES = ["value", "checked"];

class Tag {
  /**
   * @param {string} name
   * @param {Attributes} attributes
   * @param {Content[]} children
   */
  constructor(name, attributes, children) {
    this.name = name;
    this.attributes = attributes;
    this.children = children;
  }
}

/**
 * @param {string} name
 * @param {Attributes} [attributes] `key` tells it from its siblings, where its position does not
 * @param {Content[]} children
 */
function tag(name, attributes = {}, ...children) {
  return new Tag(name, attributes, children);
}

/** @type {WeakMap<Node, Map<unknown, Node>>} */
const childrenBySlot = new WeakMap();
/** @type {WeakMap<Node, Attributes>} */
const lastAttributes = new WeakMap();

/**
 * A slot is a position among the nested lists, so a child that comes or goes leaves those of the others alone.
 * @param {Content} content
 * @param {string} position
 * @param {Map<unknown, Tag | Node | string>} slots
 */
function fillSlots(content, position, slots) {
  if (Array.isArray(content)) content.forEach((child, index) => fillSlots(child, `${position}.${index}`, slots));
  else if (content instanceof Tag) slots.set(`${content.name} ${content.attributes.key ?? position}`, content);
  else if (content instanceof Node) slots.set(content, content);
  else if (typeof content === "string" && content) slots.set(position, content);
  return slots;
}

/**
 * Writes only what has changed since the last time, so that it leaves alone what someone is typing.
 * @param {Element} element
 * @param {Attributes} wanted
 */
function patchAttributes(element, wanted) {
  const last = lastAttributes.get(element) ?? {};
  for (const name of Object.keys({ ...last, ...wanted })) {
    const value = wanted[name];
    if (name === "key" || value === last[name]) continue;
    if (typeof (value ?? last[name]) === "function") Object.assign(element, { [`on${name}`]: value });
    else if (PROPERTIES.includes(name)) Object.assign(element, { [name]: value });
    else if (value === undefined || value === false) element.removeAttribute(name);
    else element.setAttribute(name, value === true ? "" : `${value}`);
  }
  lastAttributes.set(element, wanted);
}

/** @param {Tag | Node | string} content */
function createNode(content) {
  if (!(content instanceof Tag)) return typeof content === "string" ? new Text(content) : content;
  return document.createElementNS(
    `http://www.w3.org/${SVG_TAGS.includes(content.name) ? "2000/svg" : "1999/xhtml"}`,
    content.name,
  );
}

/**
 * @param {Element} parent
 * @param {Content} content a Node in it is a widget, which looks after its own children
 */
function patch(parent, content) {
  const wanted = fillSlots(content, "", new Map());
  const nodes = childrenBySlot.get(parent) ?? new Map();
  childrenBySlot.set(parent, nodes);
  for (const [slot, node] of nodes) {
    if (!wanted.has(slot) && nodes.delete(slot) && node.parentNode === parent) parent.removeChild(node);
  }
  let next = parent.firstChild;
  for (const [slot, child] of wanted) {
    const node = nodes.get(slot) ?? createNode(child);
    nodes.set(slot, node);
    if (child instanceof Tag) {
      patch(node, child.children);
      patchAttributes(node, child.attributes);
    } else if (typeof child === "string" && node.data !== child) {
      node.data = child;
    }
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/** @param {string} id */
function byId(id) {
  const found = document.getElementById(id);
  if (!found) throw new Error(`the page has no ${id}`);
  return found;
}

/**
 * @param {string} label
 * @param {() => void} act not for the second click of a double one, which could undo the first
 * @param {Attributes} [attributes]
 */
function button(label, act, attributes = {}) {
  const click = (/** @type {MouseEvent} */ event) => event.detail < 2 && act();
  return tag("button", { type: "button", click, ...attributes }, label);
}

/**
 * @param {string} name of the group
 * @param {Record<string, string>} labels by value
 * @param {string} chosen
 * @param {(value: string) => void} choose
 */
function choiceButtons(name, labels, chosen, choose) {
  return tag(
    "span",
    { class: "choices", role: "group", "aria-label": name },
    Object.entries(labels).map(([value, label]) =>
      button(label, () => choose(value), { key: value, "aria-pressed": `${value === chosen}` }),
    ),
  );
}

/**
 * @param {string} name
 * @param {[string, string][]} options values and labels
 * @param {string} chosen
 * @param {(value: string) => void} choose
 */
function dropDown(name, options, chosen, choose) {
  const change = (/** @type {{target: HTMLSelectElement}} */ event) => choose(event.target.value);
  const all = options.some(([value]) => value === chosen) ? options : [...options, [chosen, chosen]];
  return tag(
    "select",
    { "aria-label": name, value: chosen, change },
    all.map(([value, label]) => tag("option", { key: value, value }, label)),
  );
}

/**
 * @param {string} label
 * @param {boolean} checked
 * @param {(checked: boolean) => void} choose
 * @param {boolean} [disabled]
 */
function checkbox(label, checked, choose, disabled = false) {
  const change = (/** @type {{target: HTMLInputElement}} */ event) => choose(event.target.checked);
  return tag("label", {}, tag("input", { type: "checkbox", checked, disabled, change }), label);
}

/**
 * @param {string} name
 * @param {string} value
 * @param {(text: string, field: HTMLInputElement) => void} enter
 * @param {Attributes} [attributes]
 */
function textField(name, value, enter, attributes = {}) {
  const change = (/** @type {{target: HTMLInputElement}} */ { target }) => enter(target.value.trim(), target);
  return tag("input", {
    type: "text",
    "aria-label": name,
    placeholder: name,
    spellcheck: "false",
    value,
    change,
    ...attributes,
  });
}

/** @param {Content[]} words */
function note(...words) {
  return tag("p", { class: "note" }, words);
}

/** @param {Content[]} words */
function emptiness(...words) {
  return tag("p", { class: "empty" }, words);
}
