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
const linkTo = (node, text = shortName(node)) => html("a", { href: `#${node.guid}` }, text);

// A heading that starts with ">" is that of a column of numbers.
function table(headings, rows) {
  const line = (tag, cells) => html("tr", {}, ...cells.map((cell, column) =>
    html(tag, { className: headings[column][0] === ">" ? "number" : "" }, ...[cell].flat())));

  return html("table", {},
    html("thead", {}, line("th", headings.map((heading) => heading.replace(">", "")))),
    html("tbody", {}, ...rows.map((cells) => line("td", cells))));
}

function loadCell(fabric, cable) {
  if (cable.avoided && !cable.strain) return "avoided";
  if (!cable.loads) return "";
  const swatch = html("span", { className: "swatch" });
  swatch.style.background = colourAt(cable.strain / fabric.scale);
  return [formatNumber(highest(cable.loads)), swatch];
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
  const topLoad = highest(fabric.trunks.flatMap((cable) => cable.loads ?? []));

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
    "A grey bar shows how many hosts a switch has; amber and red switches have findings.",
    fabric.hasLoads ? "Load is the number of host pairs routed over a cable, one way." : "",
    fabric.trunks.some((cable) => cable.avoided) ? "Dashed cables are drained, or flap." : "",
  ].join(" ");
}

// The list of a long group is made when it is first opened.
function findingGroup(findings) {
  const { severity, kind } = findings[0];
  const title = `${severity}: ${kind.replaceAll("_", " ")} (${formatNumber(findings.length)})`;
  const group = html("details", {}, html("summary", { className: severity }, title));
  const fill = () => {
    for (const [advice, alike] of groupBy(findings, (finding) => finding.advice)) {
      const list = html("ul", {});
      for (const { node, text } of alike) {
        list.append(html("li", {}, text, " ", node ? linkTo(node, "Show") : ""));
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
  const sorted = [...fabric.findings].sort((a, b) => rank(a) - rank(b));
  const groups = groupBy(sorted, ({ severity, kind }) => `${severity} ${kind}`);
  return groups.size ? [...groups.values()].map(findingGroup) : [quiet("Nothing is wrong.")];
}

function busiestTable(fabric) {
  const busiest = fabric.trunks.filter((cable) => cable.strain)
    .sort((a, b) => b.strain - a.strain).slice(0, SHOWN_BUSIEST);

  return table(["From", "To", ">Rate", ">Load"], busiest.map((cable) => {
    const from = cable.loads[0] >= cable.loads[1] ? 0 : 1;
    const end = (side) => [linkTo(cable.nodes[side]), ` port\u00a0${cable.ports[side]}`];
    return [end(from), end(1 - from), cable.link ?? "", loadCell(fabric, cable)];
  }));
}

function matchList(matches) {
  const more = matches.length > SHOWN_MATCHES ? `; the first ${SHOWN_MATCHES} are listed` : "";
  const items = matches.slice(0, SHOWN_MATCHES).map((node) =>
    html("li", {}, linkTo(node, node.name)));

  return [quiet(counted(matches.length, "match", "matches") + more), html("ul", {}, ...items)];
}

function overview(fabric) {
  const hint = quiet("Click a switch, or search, to see a node's cables. Escape comes back here.");
  return fabric.hasLoads ? [hint, html("h3", {}, "Busiest cables"), busiestTable(fabric)] : [hint];
}

function nodeDetails(fabric, node) {
  const lids = node.addresses.map(({ lid }) => lid).filter(Boolean);
  const facts = [node.type, node.guid, ...lids.map((lid) => `LID ${lid}`)];
  const rows = [...node.ends].sort((a, b) => a.port - b.port).map((end) => [
    String(end.port),
    [linkTo(end.peer), ` port\u00a0${end.peerPort}`],
    end.cable.link ?? "",
    loadCell(fabric, end.cable),
  ]);

  return [
    html("h3", {}, node.name),
    quiet(facts.join(", ")),
    ...node.findings.map(({ severity, text }) => html("p", { className: severity }, text)),
    table([">Port", "Peer", ">Rate", ">Load"], rows),
  ];
}
