// The data of "ibsmctl report --json", with references in place of indices.

const SEVERITIES = ["critical", "warning", "note"];

function appendTo(map, key, value) {
  if (!map.has(key)) map.set(key, []);
  map.get(key).push(value);
}

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) appendTo(groups, keyOf(item), item);
  return groups;
}

function highest(numbers) {
  return numbers.reduce((a, b) => Math.max(a, b), 0);
}

// The most serious of these, unless that is only a note.
function severityOf(findings) {
  return SEVERITIES.slice(0, -1).find((name) => findings.some((f) => f.severity === name)) ?? "";
}

// What cables can be coloured by. Each gives a figure for either direction, and a cable's heat.
const MEASURES = {
  // At half the commonest rate, each route counts twice.
  load: {
    figuresOf: (cable) => cable.loads,
    weightOf: ({ mbps }, { usual }) => (mbps && usual.mbps ? usual.mbps / mbps : 1),
    // So that an evenly loaded fabric does not look hot all over.
    scaleOf: (top, mean) => Math.max(top, 2 * mean, 1),
  },
  // In per cent of the cable's own rate.
  traffic: {
    figuresOf: (cable) => cable.gbps,
    weightOf: (cable) => (cable.mbps ? 1e5 / cable.mbps : 0),
    scaleOf: () => 100,
  },
};

function measureCables(fabric, name) {
  const { figuresOf, weightOf, scaleOf } = MEASURES[name];

  for (const cable of fabric.cables) {
    cable.figures = figuresOf(cable);
    cable.heat = highest(cable.figures ?? []) * weightOf(cable, fabric);
  }
  const heats = fabric.switchCables.map((cable) => cable.heat).filter(Boolean);
  const mean = heats.reduce((a, b) => a + b, 0) / (heats.length || 1);

  fabric.measure = name;
  fabric.topHeat = highest(heats);
  fabric.scale = scaleOf(fabric.topHeat, mean);
}

// "leaf1" for "MF0;leaf1:MQM8700/U1".
function hostName(node) {
  return node.name.match(/^MF0;([^:]+):[^/]*\/U1$/)?.[1] ?? node.name;
}

// Nodes of one name get as much of the end of their GUIDs as it takes to tell them apart.
function nameNodes(nodes) {
  for (const [name, namesakes] of groupBy(nodes, hostName)) {
    const areApart = (digits) =>
      new Set(namesakes.map((node) => node.guid.slice(-digits))).size === namesakes.length;
    const digits = [4, 6, 8].find(areApart) ?? 16;

    for (const node of namesakes) {
      node.suffix = namesakes.length > 1 ? ` #${node.guid.slice(-digits)}` : "";
      node.shortName = name + node.suffix;
    }
  }
}

function connect(fabric, cable) {
  cable.nodes = cable.nodes.map((index) => fabric.nodes[index]);
  cable.findings = [];
  cable.nodes.forEach((node, side) => {
    const peer = cable.nodes[1 - side];
    node.ends.push({ cable, peer, port: cable.ports[side], peerPort: cable.ports[1 - side] });
    if (peer.type !== "switch") node.hostCount++;
  });
  if (cable.nodes.every((node) => node.type === "switch")) fabric.switchCables.push(cable);
}

const endAt = (node, port) => node?.ends.find((end) => end.port === port);

function placeFinding(fabric, finding) {
  finding.node = fabric.byGuid.get(finding.at?.guid);
  finding.end = endAt(finding.node, finding.at?.port);
  finding.end?.cable.findings.push(finding);

  const nodes = finding.end ? new Set(finding.end.cable.nodes) : [finding.node];
  const marked = finding.node && finding.kind === "split_fabric" ? partOf(finding.node) : nodes;

  for (const node of marked) node?.findings.push(finding);
}

function readFabric(data) {
  const { nodes, cables } = data;
  const fabric = {
    ...data,
    byGuid: new Map(nodes.map((node) => [node.guid, node])),
    switches: nodes.filter((node) => node.type === "switch"),
    switchCables: [], // the cables between switches
  };

  for (const node of nodes) {
    node.name ||= node.guid;
    Object.assign(node, { ends: [], findings: [], hostCount: 0 });
  }
  nameNodes(nodes);
  for (const cable of cables) connect(fabric, cable);
  for (const finding of data.findings) placeFinding(fabric, finding);

  const byRate = [...groupBy(fabric.switchCables, (cable) => cable.mbps).values()];

  fabric.usual = byRate.sort((a, b) => b.length - a.length)[0]?.[0] ?? {};
  fabric.hasMixedRates = byRate.length > 1;
  fabric.hasLoads = fabric.switchCables.some((cable) => cable.loads?.some(Boolean));
  fabric.hasTraffic = cables.some((cable) => cable.gbps);
  // Management datagrams alone do not make a fabric busy.
  measureCables(fabric, "traffic");
  if (!cables.some((cable) => cable.heat >= 1)) measureCables(fabric, "load");
  return fabric;
}

// Where a node is in the picture: a host is shown by its switches.
function switchesOf(node) {
  const near = node.type === "switch" ? [node] : node.ends.map((end) => end.peer);
  return near.filter((each) => each.type === "switch");
}

// The switches that cables join to this node, leaving out those that are drained.
function partOf(node) {
  const part = new Set(switchesOf(node));

  for (const member of part) {
    for (const { peer, cable } of member.ends) {
      if (peer.type === "switch" && !cable.avoided) part.add(peer);
    }
  }
  return [...part];
}

// A fragment of the page's address: "GUID", "GUID:PORT" for a cable, or "GUID:part".
function readSelection(fabric, fragment) {
  const [guid, detail] = fragment.split(":");
  const node = fabric.byGuid.get(guid);
  const end = endAt(node, Number(detail));

  if (!node) return { switches: [] };
  if (detail === "part") return { node, isPart: true, switches: partOf(node) };
  if (!end) return { node, switches: switchesOf(node) };
  return { node, end, switches: [node, end.peer].filter((each) => each.type === "switch") };
}
