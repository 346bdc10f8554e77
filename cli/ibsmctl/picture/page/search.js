// Finds nodes by what the tools and their logs print of them.

// An aggregation node is found as its switch.
const addressesOf = (node) => [...node.addresses, ...(node.aggregation_addresses ?? [])];
const lastLid = ({ lid, lmc }) => lid + 2 ** lmc - 1;

// "5745", "0x1671", "LID 5745" or "dlid=0x1671". NaN for anything else.
function lidIn(query) {
  const [, label, number] = query.match(/^([sd]?lid[\s:=.]*)?(0x[\da-f]+|\d+)$/) ?? [];
  // With a leading 0, it is more likely part of a name.
  return label || !/^0\d/.test(number) ? Number(number) : NaN;
}

function hasLid(node, wanted) {
  return addressesOf(node).some((address) => wanted > 0 &&
    ((address.lid && address.lid <= wanted && wanted <= lastLid(address)) ||
      address.dump_lid === wanted));
}

// The low half of a GID, whose groups may lack their leading zeros or be left out at "::".
function guidInGid(word) {
  const [before, after, excess] = word.split("::").map((half) => half.split(":").filter(Boolean));
  const omitted = after ? 8 - before.length - after.length : 0;
  if (omitted < 0 || excess) return null;

  const groups = [...before, ...Array(omitted).fill("0"), ...(after ?? [])];
  if (groups.length !== 8 || !groups.every((group) => /^[\da-f]{1,4}$/.test(group))) return null;
  return groups.slice(4).map((group) => group.padStart(4, "0")).join("");
}

// The digits to look for, or null. A few are enough only if the word is plainly a GUID.
function guidIn(word) {
  const [, mark, rest] = word.match(/^"?([shr]-|0x)?([\da-f:]+)(?:…|\.*)"?(?:\[\d+\])?$/) ?? [];
  const digits = rest && (guidInGid(rest) ?? rest.replaceAll(":", ""));
  return digits?.length >= (mark?.endsWith("-") ? 4 : 6) ? digits : null;
}

// The query is a LID, or each of its words is part of the name or a good part of a GUID.
function findNodes(fabric, text) {
  const query = text.toLowerCase();
  const lid = lidIn(query);
  const words = query.split(/\s+/).filter(Boolean).map((word) => ({ word, digits: guidIn(word) }));
  const hasGuid = (node, digits) => node.guid.includes(digits) ||
    addressesOf(node).some((address) => address.port_guid.includes(digits));
  const fits = (node, { word, digits }) =>
    (node.name + node.suffix).toLowerCase().includes(word) || (digits && hasGuid(node, digits));
  const isExact = (node) => hasLid(node, lid) || node.shortName.toLowerCase() === query;

  if (!words.length) return [];
  return fabric.nodes
    .filter((node) => hasLid(node, lid) || words.every((word) => fits(node, word)))
    .sort((a, b) => isExact(b) - isExact(a));
}
