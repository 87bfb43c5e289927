// Zoom and search for the flame graph of exporters/formats/svg.c.
"use strict";

(function startSvg() {
  const MARGIN = 10;
  const DETAILS_HEIGHT = 28;
  const CHARACTER_WIDTH = 7.25;
  const fullWidth = Number(document.documentElement.getAttribute("width")) - 2 * MARGIN;
  const button = /** @type {HTMLElement} */ (document.getElementById("search"));
  const details = /** @type {HTMLElement} */ (document.getElementById("details"));
  const boxes = [.../** @type {NodeListOf<SVGGElement>} */ (document.querySelectorAll("#frames > g"))].map((group) => {
    const [title, rectangle, label] = group.children;
    const description = title.textContent ?? "";
    const name = description.slice(0, description.lastIndexOf(" ("));
    const { left, total, depth } = group.dataset;
    return {
      group,
      rectangle,
      label,
      description,
      name,
      left: Number(left),
      total: Number(total),
      depth: Number(depth),
    };
  });

  /**
   * As in exporters/formats/svg.c.
   * @param {string} name
   * @param {number} room in characters
   */
  function fit(name, room) {
    let rest = name;
    for (let outer; rest.length > room && (outer = /^[\w$]+(\.|::)/.exec(rest));) rest = rest.slice(outer[0].length);
    return rest.length > room ? `${rest.slice(0, room - 1)}…` : rest;
  }

  /** @param {(typeof boxes)[number]} focus */
  function zoom(focus) {
    const scale = fullWidth / Math.max(focus.total, 1);
    for (const box of boxes) {
      const start = Math.max(box.left, focus.left);
      const width = (Math.min(box.left + box.total, focus.left + focus.total) - start) * scale;
      box.group.style.display = width > 0 ? "" : "none";
      if (width <= 0) continue;
      const room = Math.floor((width - 4) / CHARACTER_WIDTH);
      box.group.style.opacity = box.depth < focus.depth ? "0.6" : "";
      box.rectangle.setAttribute("x", `${MARGIN + (start - focus.left) * scale}`);
      box.rectangle.setAttribute("width", `${width}`);
      box.label.setAttribute("x", `${MARGIN + (start - focus.left) * scale + 3}`);
      box.label.textContent = room < 3 ? "" : fit(box.name, room);
    }
  }

  function search() {
    const text = (prompt("Search for frames that have:") ?? "").toLowerCase();
    let matched = 0;
    let countedUntil = 0;
    for (const box of boxes) {
      const found = box.group.classList.toggle("found", text !== "" && box.name.toLowerCase().includes(text));
      if (!found || box.left < countedUntil) continue;
      matched += box.total;
      countedUntil = box.left + box.total;
    }
    const share = `${((100 * matched) / boxes[0].total).toFixed(1)}% matches, of the frames drawn`;
    button.textContent = !text ? "Search" : matched > 0 ? share : "Nothing matches, of the frames drawn";
    boxes.find(({ group }) => group.classList.contains("found"))?.group.scrollIntoView({ block: "nearest" });
  }

  for (const box of boxes) {
    box.group.addEventListener("click", () => zoom(box));
    box.group.addEventListener("mouseover", () => (details.textContent = box.description));
  }
  button.textContent = "Search";
  // What comes last is drawn on top.
  document.documentElement.append(button);
  button.addEventListener("click", search);
  // A tall graph opens at its root, and the search comes along.
  addEventListener("scroll", () => (button.style.translate = `0 ${scrollY}px`));
  addEventListener("load", () => {
    const hidden = boxes[0].group.getBoundingClientRect().bottom + DETAILS_HEIGHT - innerHeight;
    if (hidden > 0) scrollBy(0, hidden);
  });
  addEventListener("keydown", (event) => {
    if (event.key === "Escape") zoom(boxes[0]);
    if (event.key === "/" || (event.key === "Enter" && document.activeElement === button)) search();
  });
})();
