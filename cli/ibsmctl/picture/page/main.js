// Fills the page and listens to its controls. The address's fragment is the selection,
// so links, bookmarks and the Back button all work.

const byId = (id) => document.getElementById(id);
const fabric = readFabric(JSON.parse(byId("data").textContent));
const drawing = new Drawing(fabric, byId("viewport"));

function fillDetails() {
  const panel = byId("details");

  panel.replaceChildren(...details(fabric, drawing.selection));
  panel.scrollTop = 0;

  // Not scrollIntoView(), which would also move the page, away from the picture.
  const row = panel.querySelector("tr.selected")?.getBoundingClientRect();
  if (row) panel.scrollTop = row.bottom + 2 * row.height - panel.getBoundingClientRect().bottom;
}

function applySelection() {
  drawing.selection = readSelection(fabric, location.hash.slice(1));
  fillDetails();
  drawing.drawMarks();
}

function showSelection() {
  applySelection();
  drawing.showSelected();
  if (!drawing.selection.node) return;
  // If not all of it fits, the picture comes first.
  document.querySelector("main").scrollIntoView({ block: "nearest" });
  byId("viewport").scrollIntoView({ block: "nearest" });
}

// Setting location.hash would fire no event if it is the same, as for a second click on a link.
function setFragment(fragment) {
  if (fragment !== location.hash) history.pushState(null, "", fragment);
}

// What was clicked in the picture is in view already, and stays where it is.
function pick(switchElement, point) {
  const cable = switchElement ? null : drawing.cableAt(point);

  if (cable) setFragment(fragmentOf(cable.nodes[0], cable.ports[0]));
  else setFragment(switchElement ? `#${switchElement.dataset.guid}` : "#none");
  applySelection();
}

function followLink(event) {
  const link = event.target.closest("a");

  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  setFragment(link.hash);
  showSelection();
}

function showMatches() {
  const query = byId("search").value.trim();
  const matches = findNodes(fabric, query);

  byId("matches").replaceChildren(...(query ? matchList(matches, query) : []));
  drawing.matches = matches.flatMap(switchesOf);
  drawing.drawMarks();
}

function applyThreshold() {
  drawing.threshold = byId("threshold").valueAsNumber * fabric.topHeat;
  byId("threshold-value").value = formatNumber(drawing.threshold);
  drawing.drawCables();
}

function applyMeasure() {
  measureCables(fabric, byId("measure").value);
  byId("legend-unit").textContent = legendText(fabric);
  byId("legend-top").textContent = formatNumber(fabric.scale);
  byId("threshold").value = byId("threshold-value").value = drawing.threshold = 0;
  drawing.draw();
  fillDetails();
}

function fillPage() {
  const colours = RAMP.map((colour) => `rgb(${colour.join()})`);

  byId("origin").textContent = originText(fabric);
  byId("figures").append(...figureList(fabric));
  byId("caption").textContent = captionText(fabric);
  byId("findings").append(...findingList(fabric));
  byId("jobs").append(...jobList(fabric));
  byId("jobs").hidden = !fabric.jobs;
  byId("measure").value = fabric.measure;
  byId("measure-choice").hidden = !fabric.hasTraffic;
  byId("ramp").style.background = `linear-gradient(to right, ${colours.join()})`;
  for (const part of document.querySelectorAll(".needs-loads")) {
    part.hidden = !fabric.hasLoads && !fabric.hasTraffic;
  }
}

function listen() {
  byId("zoom-in").addEventListener("click", () => drawing.zoomTo(drawing.zoom * 2));
  byId("zoom-out").addEventListener("click", () => drawing.zoomTo(drawing.zoom / 2));
  byId("zoom-fit").addEventListener("click", () => drawing.zoomTo(1));
  byId("threshold").addEventListener("input", applyThreshold);
  byId("measure").addEventListener("change", applyMeasure);
  listenToPointer(drawing, pick);
  byId("search").addEventListener("input", showMatches);
  byId("search").addEventListener("keydown", ({ key }) => {
    if (key === "Enter") byId("matches").querySelector("a")?.click();
  });
  addEventListener("keydown", ({ key }) => {
    if (key !== "Escape") return;
    setFragment("#none");
    applySelection();
  });
  addEventListener("click", followLink);
  addEventListener("hashchange", showSelection);
  addEventListener("resize", () => drawing.draw());
}

fillPage();
applyMeasure();
showSelection();
listen();
