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

// A cable's strain is the load of its busier direction, scaled to the commonest rate: at half
// that rate, each route counts twice.
function weighCables(fabric) {
  const byRate = [...groupBy(fabric.trunks, (cable) => cable.mbps).values()];
  const usual = byRate.sort((a, b) => b.length - a.length)[0]?.[0];

  for (const cable of fabric.trunks) {
    const weight = cable.mbps && usual.mbps ? usual.mbps / cable.mbps : 1;
    cable.strain = highest(cable.loads ?? []) * weight;
  }
  const strains = fabric.trunks.map((cable) => cable.strain).filter(Boolean);
  const mean = strains.reduce((a, b) => a + b, 0) / (strains.length || 1);

  fabric.hasLoads = strains.length > 0;
  fabric.hasMixedRates = byRate.length > 1;
  fabric.usualLink = usual?.link;
  fabric.topStrain = highest(strains);
  // So that an evenly loaded fabric does not look hot all over.
  fabric.scale = Math.max(fabric.topStrain, 2 * mean, 1);
}

function readFabric(data) {
  const { nodes, cables } = data;
  const fabric = {
    ...data,
    byGuid: new Map(nodes.map((node) => [node.guid, node])),
    switches: nodes.filter((node) => node.type === "switch"),
    trunks: [], // the cables between switches
  };

  for (const node of nodes) {
    node.name ||= node.guid;
    Object.assign(node, { ends: [], findings: [], hostCount: 0 });
  }
  for (const cable of cables) {
    cable.nodes = cable.nodes.map((index) => nodes[index]);
    cable.nodes.forEach((node, side) => {
      const peer = cable.nodes[1 - side];
      node.ends.push({ cable, peer, port: cable.ports[side], peerPort: cable.ports[1 - side] });
      if (peer.type !== "switch") node.hostCount++;
    });
    if (cable.nodes.every((node) => node.type === "switch")) fabric.trunks.push(cable);
  }
  for (const finding of data.findings) {
    finding.node = fabric.byGuid.get(finding.at?.guid);
    finding.node?.findings.push(finding);
  }
  weighCables(fabric);
  return fabric;
}

// Where a node is in the picture: a host is shown by its switches.
function switchesOf(node) {
  const near = node.type === "switch" ? [node] : node.ends.map((end) => end.peer);
  return near.filter((each) => each.type === "switch");
}

// "leaf1" for "MF0;leaf1:MQM8700/U1".
function shortName(node) {
  return node.name.match(/^MF0;([^:]+):[^/]*\/U1$/)?.[1] ?? node.name;
}

// The query is a LID, or each of its words is part of the name or a good part of a GUID.
function findNodes(fabric, query) {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  const wantedLid = /^([1-9]|0x)/i.test(query) ? Number(query) : NaN;
  const hasLid = (node) => node.addresses.some(({ lid }) => lid === wantedLid);
  const isGuid = (node, word) => {
    const digits = word.replace(/^0x|:/g, "");
    const guids = [node.guid, ...node.addresses.map((address) => address.port_guid)];
    return digits.length >= 6 && guids.some((guid) => guid.includes(digits));
  };
  const fits = (node, word) => node.name.toLowerCase().includes(word) || isGuid(node, word);
  const isExact = (node) => hasLid(node) || shortName(node).toLowerCase() === words.join(" ");

  if (!words.length) return [];
  return fabric.nodes
    .filter((node) => hasLid(node) || words.every((word) => fits(node, word)))
    .sort((a, b) => isExact(b) - isExact(a));
}
