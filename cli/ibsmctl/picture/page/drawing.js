// The picture. Cables of one shade are a single SVG path, which keeps large fabrics quick.

// From idle to hot. There is no green, so that it also works without telling that from red.
const RAMP = [[190, 198, 208], [130, 190, 230], [60, 125, 210], [185, 55, 165], [240, 45, 15]];
const SHADES = 24;
const CLICK_PIXELS = 5;

function colourAt(share) {
  const place = Math.min(share, 1) * (RAMP.length - 1);
  const low = Math.min(Math.floor(place), RAMP.length - 2);
  const mixed = RAMP[low].map((part, i) => part + (RAMP[low + 1][i] - part) * (place - low));
  return `rgb(${mixed.map(Math.round).join()})`;
}

function svg(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

// The most serious finding at a switch or at its hosts.
function severityAt(node) {
  const hosts = node.ends.map((end) => end.peer).filter((peer) => peer.type !== "switch");
  return severityOf([node, ...hosts].flatMap((each) => each.findings));
}

function distanceToSegment(point, a, b) {
  const [dx, dy] = [b.x - a.x, b.y - a.y];
  const along = ((point.x - a.x) * dx + (point.y - a.y) * dy) / (dx * dx + dy * dy || 1);
  const share = Math.min(Math.max(along, 0), 1);
  return Math.hypot(point.x - a.x - share * dx, point.y - a.y - share * dy);
}

// The curve is straight, or a quadratic one that is taken as a few straight pieces.
function distanceToCurve(point, { from, bow, to }) {
  if (!bow) return distanceToSegment(point, from, to);
  const pieces = 16;
  const at = (t) => ({
    x: (1 - t) ** 2 * from.x + 2 * t * (1 - t) * bow.x + t * t * to.x,
    y: (1 - t) ** 2 * from.y + 2 * t * (1 - t) * bow.y + t * t * to.y,
  });
  return Math.min(...Array.from({ length: pieces }, (_, i) =>
    distanceToSegment(point, at(i / pieces), at((i + 1) / pieces))));
}

class Drawing {
  zoom = 1;
  threshold = 0;
  selection = { switches: [] };
  matches = [];
  boxes = new Map();

  constructor(fabric, viewport) {
    this.fabric = fabric;
    this.viewport = viewport;
    this.root = viewport.querySelector("svg");
    this.layers = {};
    for (const name of ["cables", "chosen", "faulty", "picked", "switches", "labels"]) {
      this.layers[name] = this.root.appendChild(svg("g", { class: name }));
    }
    this.bundles = [...groupBy(fabric.switchCables, ({ nodes, avoided }) =>
      [...nodes.map((node) => node.guid).sort(), avoided].join()).values()];
    this.faulty = fabric.switchCables.filter((cable) => severityOf(cable.findings));
    for (const node of fabric.switches) node.severity = severityAt(node);
  }

  draw() {
    const layOut = this.fabric.is_tree ? layOutRows : layOutCircle;
    const { offsetWidth, offsetHeight } = this.viewport;
    const scrollbar = 18;

    // Parallel cables would hide each other, so the busiest stands for them all.
    this.lines = this.bundles.map((cables) => cables.reduce((a, b) => (b.heat > a.heat ? b : a)));
    this.frame = layOut(this.fabric.switches, offsetWidth - scrollbar, offsetHeight - scrollbar,
      this.zoom);
    this.root.setAttribute("width", this.frame.width);
    this.root.setAttribute("height", this.frame.height);
    this.drawCables();
    this.drawSwitches();
    this.drawMarks();
  }

  // Closes in on the selection or, without one, on the middle of the view.
  zoomTo(zoom) {
    const view = this.viewport;
    const x = (view.scrollLeft + view.clientWidth / 2) / this.frame.width;
    const y = (view.scrollTop + view.clientHeight / 2) / this.frame.height;
    const most = Math.max(4, this.fabric.switches.length / 16);

    this.zoom = Math.min(Math.max(zoom, 1), most);
    this.draw();
    this.centreOn(x * this.frame.width, y * this.frame.height);
    this.showSelected();
  }

  // Of switches that are too far apart to be seen together, the first counts.
  showSelected() {
    const { switches } = this.selection;
    const middle = (axis, room) => {
      const places = switches.map((node) => node[axis]);
      const [low, high] = [Math.min(...places), Math.max(...places)];
      return high - low < 0.9 * room ? (low + high) / 2 : places[0];
    };

    if (!switches.length) return;
    this.centreOn(middle("x", this.viewport.clientWidth), middle("y", this.viewport.clientHeight));
  }

  centreOn(x, y) {
    this.viewport.scrollTo(x - this.viewport.clientWidth / 2, y - this.viewport.clientHeight / 2);
  }

  // Neighbours in a row or on the circle are joined by a bow, to clear the switches between them.
  curveOf({ nodes: [from, to] }) {
    const { centre } = this.frame;
    const [x, y] = [(from.x + to.x) / 2, (from.y + to.y) / 2];

    if (from === to) return { from, bow: { x, y: y - 50 }, to };
    if (centre) return { from, bow: { x: x + (centre.x - x) / 4, y: y + (centre.y - y) / 4 }, to };
    if (from.level !== to.level) return { from, to };
    return { from, bow: { x, y: y - Math.min(20 + Math.abs(from.x - to.x) / 4, 120) }, to };
  }

  pathOf(cable) {
    const { from, bow, to } = this.curveOf(cable);
    const point = ({ x, y }) => `${x.toFixed(1)} ${y.toFixed(1)}`;

    if (from === to) return `M${point(from)}c-16 -34 16 -34 0 0`;
    return `M${point(from)}${bow ? `Q${point(bow)} ` : "L"}${point(to)}`;
  }

  // Where many cross, one that stands out is the likelier aim.
  cableAt(point) {
    for (const cables of [this.faulty, this.chosenLines(), this.shownLines()]) {
      let [nearest, least] = [null, CLICK_PIXELS];

      for (const cable of cables) {
        const distance = distanceToCurve(point, this.curveOf(cable));
        if (distance < least) [nearest, least] = [cable, distance];
      }
      if (nearest) return nearest;
    }
    return null;
  }

  shownLines() {
    return this.lines.filter((cable) => cable.heat >= this.threshold);
  }

  chosenLines() {
    const { end, switches } = this.selection;
    const selected = new Set(end ? [] : switches);
    return this.lines.filter(({ nodes }) => nodes.some((node) => selected.has(node)));
  }

  // The hottest come last, and so lie on top. Where there are many, the cooler ones fade.
  pathsOf(cables) {
    const shadeOf = (cable) => Math.round(SHADES * Math.min(cable.heat / this.fabric.scale, 1));
    const crowding = cables.length / this.zoom;
    const faintest = Math.min(1, Math.max(0.1, 400 / crowding));
    const groups = groupBy(cables, (cable) => (cable.avoided ? SHADES + 1 : shadeOf(cable)));

    return [...groups].sort(([a], [b]) => a - b).map(([shade, group]) => {
      const avoided = shade > SHADES;
      const heat = Math.max(0, (2 * shade) / SHADES - 1);
      return svg("path", {
        d: group.map((cable) => this.pathOf(cable)).join(""),
        class: avoided ? "avoided" : "",
        stroke: avoided ? "currentColor" : colourAt(shade / SHADES),
        "stroke-opacity": Math.min(1, faintest + (1 - faintest) * heat ** 2),
        // Browsers have a much quicker way to draw lines that are at most one pixel wide.
        "stroke-width": cables.length > 150 ? 1 / devicePixelRatio : 1.6,
      });
    });
  }

  drawCables() {
    const faulty = groupBy(this.faulty, (cable) => severityOf(cable.findings));

    this.layers.cables.replaceChildren(...this.pathsOf(this.shownLines()));
    this.layers.faulty.replaceChildren(...[...faulty].map(([severity, cables]) =>
      svg("path", { class: severity, d: cables.map((cable) => this.pathOf(cable)).join("") })));
  }

  // The three below draw around the origin, with the switch's outer side at positive y.
  boxOf(node, width) {
    const size = { x: -width / 2, y: -SWITCH_HEIGHT / 2, width, height: SWITCH_HEIGHT };
    const box = svg("rect", size, svg("title", {}, node.name + node.suffix));
    this.boxes.set(node, box);
    return box;
  }

  hostsOf(node, width, height) {
    return svg("rect", { class: "hosts", x: -width / 2, y: SWITCH_HEIGHT / 2 + 1, width, height });
  }

  nameOf(node, distance, isLevel) {
    const flips = this.frame.centre ? Math.cos(node.angle) < 0 : true;
    const turn = isLevel ? "" : `rotate(${flips ? -90 : 90})`;
    const anchor = flips === distance > 0 ? "end" : "start";

    return svg("text", {
      class: "name",
      transform: `translate(0 ${distance + (isLevel ? 6 * Math.sign(distance) : 0)}) ${turn}`,
      "text-anchor": isLevel ? "middle" : anchor,
    }, labelOf(node));
  }

  drawSwitches() {
    const { switches } = this.fabric;
    const { centre, rows } = this.frame;
    const mostHosts = highest(switches.map((node) => node.hostCount));
    const crampedLevels = new Set(switches
      .filter((node) => labelLength(node) > node.pitch)
      .map((node) => node.level));
    const drawn = document.createDocumentFragment();

    for (const node of switches) {
      const width = Math.min(node.pitch * 0.75, centre ? 14 : 44);
      const bar = node.hostCount && Math.ceil((HOST_BAR * node.hostCount) / mostHosts);
      const turn = centre ? (node.angle * 180) / Math.PI - 90 : 0;
      const transform = `translate(${node.x} ${node.y}) rotate(${turn})`;
      const group = svg("g", { transform, "data-guid": node.guid });
      const isTop = node.level > 1 && node.level === rows.length;

      group.append(this.boxOf(node, width));
      if (bar) group.append(this.hostsOf(node, width, bar));
      if (node.pitch >= LABEL_PITCH) {
        const distance = isTop ? -SWITCH_HEIGHT : SWITCH_HEIGHT + bar;
        group.append(this.nameOf(node, distance, !centre && !crampedLevels.has(node.level)));
      }
      drawn.append(group);
    }
    for (const { level, y } of rows) drawn.append(svg("text", { x: 8, y }, `Level ${level}`));
    this.layers.switches.replaceChildren(drawn);
  }

  // A switch that is too narrow for its name gets it while it is selected.
  calloutOf(node) {
    const half = labelLength(node) / 2 + 4;
    const x = Math.min(Math.max(node.x, half), this.frame.width - half);
    const y = node.y + (node.level === 1 && !this.frame.centre ? 2.5 : -1.3) * SWITCH_HEIGHT;
    return svg("text", { class: "name", x, y, "text-anchor": "middle" }, labelOf(node));
  }

  drawMarks() {
    const { end, switches } = this.selection;
    const selected = new Set(switches);
    const matches = new Set(this.matches);
    const picked = end && switches.length === 2 ? [end.cable] : [];
    const unnamed = switches.length > 2 ? [] : switches.filter((node) => node.pitch < LABEL_PITCH);

    for (const [node, box] of this.boxes) {
      box.setAttribute("class", `switch ${node.severity}`);
      box.classList.toggle("match", matches.has(node));
      box.classList.toggle("selected", selected.has(node));
    }
    this.root.classList.toggle("has-selection", selected.size > 0);
    this.root.classList.toggle("has-cable", Boolean(end));
    this.layers.chosen.replaceChildren(...this.pathsOf(this.chosenLines()));
    this.layers.picked.replaceChildren(...picked.map((cable) =>
      svg("path", { class: severityOf(cable.findings), d: this.pathOf(cable) })));
    this.layers.labels.replaceChildren(...unnamed.map((node) => this.calloutOf(node)));
  }
}
