"""The rows of bench/everything, and the programs' own tables of what they must cover.

Rows come in groups. A row may rely on those before it in its group, and on no others.
"""
import re
from dataclasses import dataclass
from pathlib import Path

from everything_steps import (BringUp, Call, Command, Engine, Request, Standby, Step, VirtualPort,
                              has_read_counters, has_settled, is_master_again)

SOURCE = Path(__file__).resolve().parent.parent
ANY_VERDICT = (0, 1)

# The labs in which rows with a daemon run: the fabric's shape, and further options of the daemon.
LABS: dict[str, tuple[str, tuple[str, ...]]] = {
    "tree": ("tree", ()),
    "random": ("random", ()),
    "virtual ports": ("tree", ("virt_enabled=2",)),
}

# The slowest work of release 0.1.0. The rival runs these rows at the largest size too.
KEY_ROWS = {
    "ibsmctl compare, random", "ibsmctl compare, tree",
    "engine dfsssp, random, 8 VLs", "engine nue, random, 8 VLs", "engine lash, random, 8 VLs",
    "engine dfsssp, tree, 8 VLs", "engine torus-2QoS, 8 VLs", "engine auto, torus",
    "ibsmctl verify, random", "ibsmctl whatif, dump, random", "engine auto, random",
    "ibsmctl route, --out, tree", "ibsmctl route, --out, random",
    "ibsm-lab traffic", "ibsm-lab traffic, 80 us simulated",
    "ibsmctl drain, tree", "ibsmctl drain, random",
}


@dataclass
class Group:
    """A group may be repeated if it leaves the daemon and the fabric as it found them."""
    steps: list[Step]
    shape: str = "tree"
    lab: str = ""
    may_repeat: bool = True


def alone(shape: str, *steps: Step) -> list[Group]:
    return [Group([step], shape) for step in steps]


def live(*steps: Step, lab: str = "tree", may_repeat: bool = True) -> Group:
    return Group(list(steps), LABS[lab][0], lab, may_repeat)


def live_alone(*steps: Step) -> list[Group]:
    return [live(step) for step in steps]


def dry_runs(shape: str) -> list[Group]:
    return [
        Group([Command(f"ibsmctl route, --out, {shape}", "{dump} --out {folder}/tables", "entries"),
               Command(f"ibsmctl verify, {shape}", "{dump} {folder}/tables", "entries"),
               Engine(f"engine file, {shape}", "--lfts-file {folder}/tables/opensm-lfts.dump")],
              shape),
        *alone(shape,
               Command(f"ibsmctl compare, {shape}", "{dump}", "entries"),
               Command(f"ibsmctl whatif, dump, {shape}", "--dump {dump} {switch} {cable}",
                       "entries")),
    ]


LOOPS = "--allow-credit-loops"
CABLE = '{"guid": "{switch_guid}", "port": {cable}}'
MEMBERS = '{"pkey": "0x31", "guids": {guids}}'
FUNCTION = "0x0200000000000001"
FINDING = '{"kind": "slow_link", "always": true}'

GROUPS = [
    *alone("whole tree", Engine("engine ftree, whole tree")),
    *alone("tree", *(Engine(f"engine {name}, tree") for name in ("auto", "updn", "dnup", "nue")),
           Engine("engine minhop, tree", LOOPS, statuses=ANY_VERDICT),
           Engine("engine dfsssp, tree, 8 VLs", vls=8)),
    *alone("random", Engine("engine auto, random"), Engine("engine updn, random"),
           Engine("engine sssp, random", LOOPS, statuses=ANY_VERDICT),
           Engine("engine nue, random, 8 VLs", vls=8),
           # These two may run out of VLs, and then fall back.
           *(Engine(f"engine {name}, random, 8 VLs", vls=8, prints="Engine")
             for name in ("dfsssp", "lash"))),
    *alone("torus", Engine("engine auto, torus"), Engine("engine dor, torus"),
           Engine("engine torus-2QoS, 8 VLs", vls=8)),
    *alone("dragonfly", Engine("engine dragonfly, 8 VLs", vls=8)),
    *dry_runs("tree"),
    *dry_runs("random"),
    *alone("tree",
           Command("ibsmctl config check", "/dev/null"),
           Command("ibsmctl config import", "/dev/null"),
           Command("ibsm-lab generate", "{recipe}"),
           Command("ibsm-lab run", "{dump} -- true"),
           Command("ibsm-lab traffic", "{dump}"),
           Command("ibsm-lab traffic, 80 us simulated", "{dump} --warmup 20us --duration 60us"),
           BringUp("ibsmd --once", job="entries")),

    *live_alone(
        *(Command(f"ibsmctl {name}") for name in (
            "events", "nodes", "ports", "links", "groups", "partitions", "managers", "dump",
            "export dot", "export slurm", "reload")),
        Command("ibsmctl status"),
        Command("ibsmctl doctor", statuses=ANY_VERDICT),
        Command("ibsmctl path", "{hosts[1]} {hosts[-1]}"),
        Command("ibsmctl top", "--once"),
        Command("ibsmctl diff", "{dump}"),
        Command("ibsmctl routes", "{switch}"),
        Command("ibsmctl routes, through a cable", "{switch} {cable}", "entries"),
        Command("ibsmctl report", job="entries"),
        Command("ibsmctl bugreport", "{new_folder}/report", "entries"),
        Command("ibsmctl whatif, a switch", "{switch}", "entries"),
        Command("ibsmctl partition check"),
        Command("ibsmctl sweep", job="entries"),
        Command("ibsmctl rebalance", job="entries"),
        *(Request(f"socket {name}") for name in (
            "status", "findings", "fabric", "history", "managers", "groups", "partitions",
            "isolation", "unapplied_ports", "events", "counters", "drains", "disabled_ports",
            "acknowledgements", "options")),
        Request("socket read_counters", until=has_read_counters),
        Request("socket reload", until=has_settled),
        Request("socket fabric, with routes", '{"routes": true}', "entries"),
        Request("socket path",
                '{"source": "0x{port_guids[0]}", "destination": "0x{port_guids[-1]}"}'),
        Request("socket sweep", job="entries", until=has_settled),
        Request("socket rebalance", job="entries", until=has_settled),
        Call("metrics GET /metrics", has_rival=False),
        Command("ibsm-lab stats"),
        Command("ibsm-lab probe", "{hosts[1]} {hosts[-1]}"),
        Command("ibsm-lab exec", "--at {hosts[1]} -- true")),
    live(Command("ibsmctl partition create", "blue 0x20 --ipoib"),
         Command("ibsmctl partition add", "blue {tenth}"),
         Command("ibsmctl partition remove", "blue {hosts[1]}", "constant"),
         Command("ibsmctl partition log"),
         Command("ibsmctl partition delete", "blue")),
    live(Request("socket partition_create", '{"name": "red", "pkey": 33}'),
         Request("socket partition_add", '{"name": "red", "nodes": ["{tenth}"]}'),
         Request("socket partition_remove", '{"name": "red", "nodes": ["0x{port_guids[0]}"]}',
                 "constant"),
         Request("socket partition_log"),
         Request("socket partition_delete", '{"name": "red"}')),
    live(Request("socket api_token_create", '{"name": "other"}'),
         Request("socket api_tokens"),
         Request("socket api_token_delete", '{"name": "other"}')),
    live(Command("ibsmctl api-token create", "bench", keeps_token=True),
         Command("ibsmctl api-token list"),
         Call("REST GET /app/ufm_version"),
         Call("REST GET /app/smconf"),
         Call("REST GET /resources/ports"),
         Call("REST GET /resources/vports"),
         Call("REST POST /resources/pkeys/add", '{"pkey": "0x31"}'),
         Call("REST POST /resources/pkeys", MEMBERS),
         Call("REST GET /resources/pkeys", query="?guids_data=true"),
         Call("REST GET /resources/pkeys/*", values=("0x31",), query="?guids_data=true"),
         Call("REST PUT /resources/pkeys/qos_conf",
              '{"pkey": "0x31", "mtu_limit": 4, "rate_limit": 100, "service_level": 0}'),
         Call("REST DELETE /resources/pkeys/*/guids/*", job="constant",
              values=("0x31", "{port_guids[0]}")),
         Call("REST POST /actions/remove_guids_from_pkey",
              '{"pkey": "0x31", "guids": ["{port_guids[1]}"]}', "constant"),
         Call("REST PUT /resources/pkeys", MEMBERS),
         Call("REST DELETE /resources/pkeys/*", values=("0x31",)),
         Call("REST POST /resources/jobs", '{"name": "three", "nodes": ["{tenth}"]}', "entries"),
         Call("REST GET /resources/jobs"),
         Call("REST GET /resources/jobs/*", values=("three",)),
         Call("REST DELETE /resources/jobs/*", job="entries", values=("three",)),
         Call("REST GET /resources/ended_jobs"),
         Command("ibsmctl api-token delete", "bench")),
    live(Command("ibsmctl acknowledge", "slow_link --always"),
         Command("ibsmctl unacknowledge", "slow_link")),
    live(Request("socket acknowledge", FINDING), Request("socket unacknowledge", FINDING)),
    live(Command("ibsmctl job add", "one {tenth}", "entries"),
         Command("ibsmctl job list"),
         Command("ibsmctl job show", "one"),
         Command("ibsmctl job remove", "one", "entries")),
    live(Command("ibsmctl job add, rings", "four {tenth} --pattern ring:4", "entries"),
         Command("ibsmctl job remove, rings", "four", "entries")),
    live(Request("socket job_add", '{"name": "two", "nodes": ["{tenth}"]}', "entries"),
         Request("socket jobs"),
         Request("socket job_show", '{"name": "two"}'),
         Request("socket job_remove", '{"name": "two"}', "entries")),
    live(Command("ibsmctl disable", "{hosts[-1]}"), Command("ibsmctl enable", "{hosts[-1]}"),
         may_repeat=False),
    live(Command("ibsmctl drain, tree", "{switch}", "entries", is_a_wait=True),
         Command("ibsmctl undrain", "{switch}", "entries"), may_repeat=False),
    # Every switch has hosts there, so a drain ends by saying that those have no other way.
    live(Command("ibsmctl drain, random", "{switch}", "entries", is_a_wait=True,
                 statuses=ANY_VERDICT, prints="is drained"),
         lab="random", may_repeat=False),
    live(*(Request(f"socket {name}", CABLE, "entries", until=has_settled)
           for name in ("drain", "undrain", "disable", "enable")), may_repeat=False),
    live(Command("ibsm-lab fault", "errors {switch} {cable} SymbolErrorCounter 1")),
    live(Command("ibsm-lab unlink", "{hosts[-2]} 1"), Command("ibsm-lab relink", "{hosts[-2]} 1"),
         may_repeat=False),
    live(VirtualPort("ibsm-lab fault, a virtual port comes up", "add-vport {hosts[1]} " + FUNCTION,
                     served=1),
         Command("ibsmctl vports"),
         Request("socket vports"),
         VirtualPort("ibsm-lab fault, a virtual port leaves", "remove-vport " + FUNCTION),
         lab="virtual ports"),
    # This one is last, since its standby stays.
    live(Standby("ibsmd, a standby starts", job="entries"),
         Command("ibsmctl handover", job="entries"),
         Request("socket handover", job="entries", socket_path="{folder}/standby.sock",
                 until=is_master_again),
         may_repeat=False),
]


def names_in(path: str, pattern: str) -> list[str]:
    names = re.findall(pattern, (SOURCE / path).read_text(), re.MULTILINE)
    assert names, f"{path} has no table any more"
    return names


def plain(name: str) -> str:
    return re.sub(r"[-_]", " ", name.partition(",")[0]).replace("torus 2QoS", "torus")


def uncovered() -> list[str]:
    """What the programs offer and no row times."""
    offered = [f"{prefix} {name}" for prefix, path, macro in (
        ("ibsmctl", "cli/ibsmctl/commands.h", "COMMAND"),
        ("ibsm-lab", "cli/ibsm-lab/commands.h", "COMMAND"),
        ("socket", "sm/control/request.h", "REQUEST"),
        ("engine", "routing/engines/registry.h", "ENGINE"),
    ) for name in names_in(path, rf"^\t{macro}\((\w+)\)")]
    for route in names_in("sm/rest/rest.c", r"\{\s+REST_(\w+,\s+\{[^}]*)\}"):
        method, *segments = re.findall(r"[\w*]+", route)
        offered.append(f"REST {method} /{'/'.join(segments)}")
    covered = {plain(step.name) for group in GROUPS for step in group.steps}
    names = {step.name for group in GROUPS for step in group.steps}
    return [name for name in offered if plain(name) not in covered] + sorted(KEY_ROWS - names)
