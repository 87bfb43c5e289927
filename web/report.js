// Starts a report that has its profile in the same file.

function startReport() {
  /** @type {ProfileData} */
  const data = JSON.parse(byId("profile").textContent ?? "");
  const main = byId("report");
  const tree = treeOf(data);
  const defaults = { ...VIEWER_DEFAULTS, view: main.dataset.view ?? "", reverse: data.looks.reverse ? "1" : "0" };
  const state = new ViewState(defaults, render);
  /** @type {Record<string, string>} */
  const moreViews = data.waits_by_class.length ? { waits: "Waits" } : {};

  function render() {
    patch(main, [
      tag("h1", {}, data.title),
      viewerTools(state, moreViews),
      summaryView(tree),
      notesView(tree),
      viewerBody(state, tree, chosenView(state, moreViews).view),
    ]);
  }

  if (location.hash || !main.dataset.opening) render();
  else state.replace(Object.fromEntries(new URLSearchParams(main.dataset.opening)));
}

startReport();
