// The text around the picture. Strings only ever become text nodes, never markup.

const SHOWN_MATCHES = 50;
const SHOWN_BUSIEST = 10;
const OPEN_FINDINGS = 10;

function html(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const formatNumber = new Intl.NumberFormat("en", { maximumFractionDigits: 0 }).format;
const counted = (count, one, many) => `${formatNumber(count)} ${count === 1 ? one : many}`;
const quiet = (text) => html("p", { className: "quiet" }, text);
const formatGbps = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 }).format;
const fragmentOf = (node, detail) => `#${node.guid}${detail ? `:${detail}` : ""}`;
const linkTo = (node, text = node.shortName, detail = "") =>
  html("a", { href: fragmentOf(node, detail) }, text);
const figureHeading = (fabric) => (fabric.measure === "traffic" ? ">Gb/s" : ">Load");

// A heading that starts with ">" is that of a column of numbers.
function table(headings, rows) {
  const line = (tag, cells) => html("tr", {}, ...cells.map((cell, column) =>
    html(tag, { className: headings[column][0] === ">" ? "number" : "" }, ...[cell].flat())));

  return html("table", {},
    html("thead", {}, line("th", headings.map((heading) => heading.replace(">", "")))),
    html("tbody", {}, ...rows.map((cells) => line("td", cells))));
}

function figureCell(fabric, cable) {
  if (cable.avoided && !cable.heat) return "avoided";
  if (!cable.figures) return "";
  const format = fabric.measure === "traffic" ? formatGbps : formatNumber;
  const swatch = html("span", { className: "swatch" });
  swatch.style.background = colourAt(cable.heat / fabric.scale);
  return [format(highest(cable.figures)), swatch];
}

function legendText(fabric) {
  if (fabric.measure === "traffic") return "% of the cable's rate";
  return fabric.hasMixedRates && fabric.usual.link ? `Load per ${fabric.usual.link}` : "Load";
}

function originText(fabric) {
  const source = fabric.dump === "-" ? "A dump" : fabric.dump ?? "The live fabric";
  let routes = fabric.dump ? "with its own tables" : "with its routes";

  if (fabric.engine) routes = `routed by ${fabric.engine}`;
  if (!fabric.routed) routes = "seen by a daemon that has no routes";
  const time = new Date(fabric.time * 1000).toLocaleString(undefined, { timeZoneName: "short" });
  return `${source}, ${routes}. Written ${time} by ibsmctl ${fabric.ibsmctl}.`;
}

function figureList(fabric) {
  const countOf = (severity) => fabric.findings.filter((f) => f.severity === severity).length;
  const figure = (name, number, className = "") => html("div", {},
    html("dt", {}, name), html("dd", { className: number ? className : "" }, formatNumber(number)));
  const topLoad = highest(fabric.switchCables.flatMap((cable) => cable.loads ?? []));

  return [
    figure("Switches", fabric.switches.length),
    figure("Host ports", fabric.hosts),
    figure("Cables", fabric.cables.length),
    ...(fabric.hasLoads ? [figure("Highest load", topLoad)] : []),
    figure("Critical", countOf("critical"), "critical"),
    figure("Warnings", countOf("warning"), "warning"),
  ];
}

function captionText(fabric) {
  return [
    fabric.is_tree ? "" : "This fabric is no tree, so its switches stand in a circle, by name.",
    "A grey bar shows how many hosts a switch has.",
    "Amber and red switches, and dotted cables, have findings.",
    fabric.hasLoads ? "Load is the number of host pairs routed over a cable, one way." : "",
    fabric.hasTraffic ? "Traffic was measured between the last two readings of the counters." : "",
    fabric.switchCables.some((cable) => cable.avoided) ? "Dashed cables are drained, or flap." : "",
  ].join(" ");
}

function remarkOn({ acknowledged, reason, planned }) {
  if (acknowledged) return ` (acknowledged${reason ? `: ${reason}` : ""})`;
  return planned ? " (planned)" : "";
}

function showLink({ node, end, kind }) {
  return node ? linkTo(node, "Show", kind === "split_fabric" ? "part" : end?.port) : "";
}

// The list of a long group is made when it is first opened.
function findingGroup(findings) {
  const { severity, kind } = findings[0];
  const title = `${severity}: ${kind.replaceAll("_", " ")} (${formatNumber(findings.length)})`;
  const group = html("details", {}, html("summary", { className: severity }, title));
  const fill = () => {
    for (const [advice, alike] of groupBy(findings, (finding) => finding.advice)) {
      const list = html("ul", {});
      for (const finding of alike) {
        list.append(html("li", {}, finding.text, remarkOn(finding), " ", showLink(finding)));
      }
      group.append(quiet(advice), list);
    }
  };

  group.open = findings.length <= OPEN_FINDINGS;
  if (group.open) fill();
  else group.addEventListener("toggle", fill, { once: true });
  return group;
}

function findingList(fabric) {
  const rank = (finding) => SEVERITIES.indexOf(finding.severity);
  const sorted = [...fabric.findings].sort((a, b) => rank(a) - rank(b) || b.weight - a.weight);
  const groups = groupBy(sorted, ({ severity, kind }) => `${severity} ${kind}`);
  return groups.size ? [...groups.values()].map(findingGroup) : [quiet("Nothing is wrong.")];
}

const formatShare = (share) => (share === null ? "" : `${formatNumber(100 * share)}%`);

function shareCells(fabric, job, phase) {
  const limit = job[`${phase}_limit`];
  const node = fabric.byGuid.get(limit?.guid);

  return [
    formatShare(job[`${phase}_bandwidth`]),
    formatShare(job[`${phase}_bound`]),
    node ? linkTo(node, `${node.shortName} port\u00a0${limit.port}`, limit.port) : "",
  ];
}

function jobList(fabric) {
  const headings = ["Job", ">Servers", ">Ring", ">Bound", "Limited at", ">All-to-all", ">Bound",
    "Limited at"];

  if (!fabric.jobs) return [];
  return [
    quiet("The share of its line rate that the routes allow each job. The bound is what the " +
      "cables allow it, if all jobs share them evenly."),
    table(headings, fabric.jobs.map((job) => [job.name, formatNumber(job.servers),
      ...shareCells(fabric, job, "ring"), ...shareCells(fabric, job, "all_to_all")])),
  ];
}

function busiestTable(fabric) {
  const busiest = fabric.cables.filter((cable) => cable.heat)
    .sort((a, b) => b.heat - a.heat).slice(0, SHOWN_BUSIEST);

  return table(["From", "To", ">Rate", figureHeading(fabric)], busiest.map((cable) => {
    const from = cable.figures[0] >= cable.figures[1] ? 0 : 1;
    const end = (side) => linkTo(cable.nodes[side],
      `${cable.nodes[side].shortName} port\u00a0${cable.ports[side]}`, cable.ports[side]);
    return [end(from), end(1 - from), cable.link ?? "", figureCell(fabric, cable)];
  }));
}

// A dump's LIDs are kept unless they are missing, invalid or taken twice.
function lidText(address) {
  const { lid, lmc, dump_lid: original } = address;
  const text = lmc ? `LIDs ${lid} to ${lastLid(address)}` : `LID ${lid}`;

  if (original === undefined) return text;
  return `${text} (reassigned for this page; the dump has ${original || "none"})`;
}

function lidTexts(node) {
  const texts = (addresses) => addresses.filter(({ lid }) => lid).map(lidText);
  const agents = texts(node.aggregation_addresses ?? []);
  return [...texts(node.addresses), ...agents.map((text) => `aggregation node at ${text}`)];
}

function matchList(matches, query) {
  const lid = lidIn(query.toLowerCase());
  const more = matches.length > SHOWN_MATCHES ? `; the first ${SHOWN_MATCHES} are listed` : "";
  const items = matches.slice(0, SHOWN_MATCHES).map((node) =>
    html("li", {}, linkTo(node, node.name + node.suffix),
      hasLid(node, lid) ? `, ${lidTexts(node).join(", ")}` : ""));

  return [quiet(counted(matches.length, "match", "matches") + more), html("ul", {}, ...items)];
}

function overview(fabric) {
  const hint = quiet("Click a switch or a cable, or search. Escape comes back here.");
  const isBusy = fabric.cables.some((cable) => cable.heat);
  return isBusy ? [hint, html("h3", {}, "Busiest cables"), busiestTable(fabric)] : [hint];
}

const findingLines = (findings) =>
  findings.map(({ severity, text }) => html("p", { className: severity }, text));

function partDetails({ node, switches }) {
  const hosts = switches.reduce((sum, each) => sum + each.hostCount, 0);

  return [
    html("h3", {}, `The part with ${node.shortName}`),
    quiet(`${counted(switches.length, "switch", "switches")}, ${counted(hosts, "host", "hosts")}`),
    table(["Switch", ">Hosts"], switches.map((each) => [linkTo(each), String(each.hostCount)])),
  ];
}

function cableTable(fabric, { node, end: picked }) {
  const ends = [...node.ends].sort((a, b) => a.port - b.port);
  const made = table([">Port", "Peer", ">Rate", figureHeading(fabric)], ends.map((end) => [
    linkTo(node, String(end.port), end.port),
    [linkTo(end.peer), ` port\u00a0${end.peerPort}`],
    end.cable.link ?? "",
    figureCell(fabric, end.cable),
  ]));

  ends.forEach((end, index) => {
    const row = made.tBodies[0].rows[index];
    row.className = severityOf(end.cable.findings);
    row.classList.toggle("selected", end === picked);
  });
  return made;
}

function trafficLine({ cable, peer }) {
  const out = cable.nodes[1] === peer ? 0 : 1;
  return quiet(`Measured: ${formatGbps(cable.gbps[out])} Gb/s to ${peer.shortName}, ` +
    `${formatGbps(cable.gbps[1 - out])} Gb/s back`);
}

function details(fabric, selection) {
  const { node, end, isPart } = selection;

  if (!node) return overview(fabric);
  if (isPart) return partDetails(selection);
  return [
    html("h3", {}, node.name + node.suffix),
    quiet([node.type, node.guid, ...lidTexts(node)].join(", ")),
    ...findingLines(end ? end.cable.findings : node.findings),
    ...(end?.cable.gbps ? [trafficLine(end)] : []),
    cableTable(fabric, selection),
  ];
}
