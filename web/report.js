// Starts a report that has its profile in the same file.

function startReport() {
  /** @type {ProfileData} */
  const data = JSON.parse(byId("profile").textContent ?? "");
  const main = byId("report");
  main.append(element("h1", {}, data.title));
  const viewer = new Viewer(
    main,
    new ViewState({ view: main.dataset.view ?? "", reverse: data.looks.reverse ? "1" : "0" }),
  );
  viewer.show(data);
  addEventListener("popstate", () => viewer.render());
}

startReport();
