// Gives each switch its x, y and pitch (the room that it has), and on a circle its angle.

const MARGIN = { left: 64, right: 16 };
const POD_GAP = 1;
const SWITCH_HEIGHT = 14;
const HOST_BAR = 18;
const LABEL_PITCH = 11; // the room that an upright name needs
const LETTER_WIDTH = 6.6;
const MAX_LETTERS = 21;

// Names mostly differ at their ends, so a long one loses its middle. A suffix stays whole.
function labelOf(node) {
  const letters = [...hostName(node)];
  const room = MAX_LETTERS - node.suffix.length;
  const excess = letters.length - room;

  if (excess > 0) letters.splice(node.suffix ? room - 1 : room / 2, excess + 1, "…");
  return letters.join("") + node.suffix;
}

const labelLength = (node) => labelOf(node).length * LETTER_WIDTH;
const roomOutside = (row) => SWITCH_HEIGHT + HOST_BAR + highest(row.map(labelLength));

function spread(row, left, width) {
  row.forEach((node, index) => {
    node.pitch = width / row.length;
    node.x = left + (index + 0.5) * node.pitch;
  });
}

// A pod is as wide as its fullest level, so that its switches stand above each other.
function spreadPods(switches, left, width) {
  const pods = [...groupBy(switches, (node) => node.pod).values()].map((members) => {
    const rows = [...groupBy(members, (node) => node.level).values()];
    return { rows, places: highest(rows.map((row) => row.length)) };
  });
  const unit = width / pods.reduce((sum, pod) => sum + pod.places + POD_GAP, 0);

  for (const { rows, places } of pods) {
    for (const row of rows) spread(row, left + (unit * POD_GAP) / 2, unit * places);
    left += unit * (places + POD_GAP);
  }
}

// Zoom widens the rows and leaves their height alone, so that all levels stay in view.
function layOutRows(switches, viewWidth, height, zoom) {
  const width = viewWidth * zoom;
  const inner = width - MARGIN.left - MARGIN.right;
  const levels = groupBy(switches, (node) => node.level);
  const top = roomOutside(levels.get(levels.size) ?? []) - HOST_BAR / 2;
  const bottom = height - roomOutside(levels.get(1) ?? []);
  const rows = [];

  for (const [level, row] of levels) {
    const rise = levels.size > 1 ? (level - 1) / (levels.size - 1) : 0.5;
    const y = bottom + (top - bottom) * rise;
    for (const node of row) node.y = y;
    spread(row, MARGIN.left, inner);
    rows.push({ level, y });
  }
  spreadPods(switches.filter((node) => node.pod), MARGIN.left, inner);
  return { width, height, rows };
}

function layOutCircle(switches, viewWidth, viewHeight, zoom) {
  const side = Math.min(viewWidth, viewHeight) * zoom;
  const width = Math.max(viewWidth, side);
  const height = Math.max(viewHeight, side);
  const radius = side / 2 - Math.min(side / 3, roomOutside(switches));

  switches.forEach((node, index) => {
    node.angle = (2 * Math.PI * index) / switches.length - Math.PI / 2;
    node.x = width / 2 + radius * Math.cos(node.angle);
    node.y = height / 2 + radius * Math.sin(node.angle);
    node.pitch = (2 * Math.PI * radius) / switches.length;
  });
  return { width, height, rows: [], centre: { x: width / 2, y: height / 2 } };
}
