// The picture. Cables of one shade are a single SVG path, which keeps large fabrics quick.

// From idle to hot. There is no green, so that it also works without telling that from red.
const RAMP = [[190, 198, 208], [130, 190, 230], [60, 125, 210], [185, 55, 165], [240, 45, 15]];
const SHADES = 24;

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

// The most serious finding at a switch or at its hosts, unless that is only a note.
function severityAt(node) {
  const hosts = node.ends.map((end) => end.peer).filter((peer) => peer.type !== "switch");
  const findings = [node, ...hosts].flatMap((each) => each.findings);
  return SEVERITIES.slice(0, -1).find((name) => findings.some((f) => f.severity === name));
}

class Drawing {
  zoom = 1;
  threshold = 0;
  selected = [];
  matches = [];
  boxes = new Map();

  constructor(fabric, viewport) {
    this.fabric = fabric;
    this.viewport = viewport;
    this.root = viewport.querySelector("svg");
    this.layers = {};
    for (const name of ["cables", "chosen", "switches"]) {
      this.layers[name] = this.root.appendChild(svg("g", { class: name }));
    }
    // Parallel cables would hide each other, so the busiest stands for them all.
    const pairs = groupBy(fabric.trunks, ({ nodes, avoided }) =>
      [...nodes.map((node) => node.guid).sort(), avoided].join());
    this.lines = [...pairs.values()].map((cables) =>
      cables.reduce((a, b) => (b.strain > a.strain ? b : a)));
    for (const node of fabric.switches) node.severity = severityAt(node) ?? "";
  }

  draw() {
    const layOut = this.fabric.is_tree ? layOutRows : layOutCircle;
    const { offsetWidth, offsetHeight } = this.viewport;
    const scrollbar = 18;

    this.frame = layOut(this.fabric.switches, offsetWidth - scrollbar, offsetHeight - scrollbar,
      this.zoom);
    this.root.setAttribute("width", this.frame.width);
    this.root.setAttribute("height", this.frame.height);
    this.drawCables();
    this.drawSwitches();
    this.drawMarks();
  }

  // Keeps the middle of the view where it is.
  zoomTo(zoom) {
    const view = this.viewport;
    const x = (view.scrollLeft + view.clientWidth / 2) / this.frame.width;
    const y = (view.scrollTop + view.clientHeight / 2) / this.frame.height;
    const most = Math.max(4, this.fabric.switches.length / 16);

    this.zoom = Math.min(Math.max(zoom, 1), most);
    this.draw();
    this.centreOn(x * this.frame.width, y * this.frame.height);
  }

  centreOn(x, y) {
    this.viewport.scrollTo(x - this.viewport.clientWidth / 2, y - this.viewport.clientHeight / 2);
  }

  // Neighbours in a row or on the circle are joined by a bow, to clear the switches between them.
  pathOf({ nodes: [a, b] }) {
    const { centre } = this.frame;
    const point = (x, y) => `${x.toFixed(1)} ${y.toFixed(1)}`;
    const [x, y] = [(a.x + b.x) / 2, (a.y + b.y) / 2];

    if (a === b) return `M${point(a.x, a.y)}c-16 -34 16 -34 0 0`;
    if (!centre && a.level !== b.level) return `M${point(a.x, a.y)}L${point(b.x, b.y)}`;
    const bow = centre
      ? point(x + (centre.x - x) / 4, y + (centre.y - y) / 4)
      : point(x, y - Math.min(20 + Math.abs(a.x - b.x) / 4, 120));
    return `M${point(a.x, a.y)}Q${bow} ${point(b.x, b.y)}`;
  }

  // The hottest come last, and so lie on top. Where there are many, the cooler ones fade.
  pathsOf(cables) {
    const shadeOf = (cable) => Math.round((SHADES * cable.strain) / this.fabric.scale);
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
    const shown = this.lines.filter((cable) => cable.strain >= this.threshold);
    this.layers.cables.replaceChildren(...this.pathsOf(shown));
  }

  // The three below draw around the origin, with the switch's outer side at positive y.
  boxOf(node, width) {
    const size = { x: -width / 2, y: -SWITCH_HEIGHT / 2, width, height: SWITCH_HEIGHT };
    const box = svg("rect", { ...size, "data-guid": node.guid }, svg("title", {}, node.name));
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
      const group = svg("g", { transform: `translate(${node.x} ${node.y}) rotate(${turn})` });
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

  drawMarks() {
    const selected = new Set(this.selected);
    const matches = new Set(this.matches);
    const chosen = this.lines.filter(({ nodes }) => nodes.some((node) => selected.has(node)));

    for (const [node, box] of this.boxes) {
      box.setAttribute("class", `switch ${node.severity}`);
      box.classList.toggle("match", matches.has(node));
      box.classList.toggle("selected", selected.has(node));
    }
    this.root.classList.toggle("has-selection", selected.size > 0);
    this.layers.chosen.replaceChildren(...this.pathsOf(chosen));
  }
}
