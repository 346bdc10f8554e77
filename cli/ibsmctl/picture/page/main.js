// Fills the page and listens to its controls. The address's fragment is the selected node's GUID,
// so links, bookmarks and the Back button all work.

const byId = (id) => document.getElementById(id);
const fabric = readFabric(JSON.parse(byId("data").textContent));
const drawing = new Drawing(fabric, byId("viewport"));

function showSelection() {
  const node = fabric.byGuid.get(location.hash.slice(1));

  byId("details").replaceChildren(...(node ? nodeDetails(fabric, node) : overview(fabric)));
  byId("details").scrollTop = 0;
  drawing.selected = node ? switchesOf(node) : [];
  drawing.drawMarks();
  drawing.boxes.get(drawing.selected[0])?.scrollIntoView({ block: "nearest", inline: "nearest" });
  if (node) byId("details").scrollIntoView({ block: "nearest" });
}

function showMatches() {
  const query = byId("search").value.trim();
  const matches = findNodes(fabric, query);

  byId("matches").replaceChildren(...(query ? matchList(matches) : []));
  drawing.matches = matches.flatMap(switchesOf);
  drawing.drawMarks();
}

function applyThreshold() {
  drawing.threshold = byId("threshold").valueAsNumber * fabric.topStrain;
  byId("threshold-value").value = formatNumber(drawing.threshold);
  drawing.drawCables();
}

// Not "", which would scroll to the top.
function select(guid = "none") {
  location.hash = guid;
}

function fillPage() {
  const colours = RAMP.map((colour) => `rgb(${colour.join()})`);

  byId("origin").textContent = originText(fabric);
  byId("figures").append(...figureList(fabric));
  byId("caption").textContent = captionText(fabric);
  byId("findings").append(...findingList(fabric));
  byId("legend-unit").textContent =
    fabric.hasMixedRates && fabric.usualLink ? `Load per ${fabric.usualLink}` : "Load";
  byId("legend-top").textContent = formatNumber(fabric.scale);
  byId("ramp").style.background = `linear-gradient(to right, ${colours.join()})`;
  for (const part of document.querySelectorAll(".needs-loads")) part.hidden = !fabric.hasLoads;
}

function listen() {
  byId("zoom-in").addEventListener("click", () => drawing.zoomTo(drawing.zoom * 2));
  byId("zoom-out").addEventListener("click", () => drawing.zoomTo(drawing.zoom / 2));
  byId("zoom-fit").addEventListener("click", () => drawing.zoomTo(1));
  byId("threshold").addEventListener("input", applyThreshold);
  byId("drawing").addEventListener("click", ({ target }) => select(target.dataset.guid));
  byId("search").addEventListener("input", showMatches);
  byId("search").addEventListener("keydown", ({ key }) => {
    if (key === "Enter") byId("matches").querySelector("a")?.click();
  });
  addEventListener("keydown", ({ key }) => key === "Escape" && select());
  addEventListener("hashchange", showSelection);
  addEventListener("resize", () => drawing.draw());
}

fillPage();
drawing.draw();
showSelection();
listen();
