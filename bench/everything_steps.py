"""The kinds of step that bench/everything times, and the fabrics that they work on."""
import contextlib
import functools
import http.client
import json
import os
import re
import shlex
import socket
import subprocess
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Callable, Optional

import harness
import managers

SIZES = (100, 1000, 10000)
LONGEST_SECONDS = 120

# Arguments of `ibsm-lab generate`, for each size. No other benchmark or test uses these.
SHAPES = {
    "tree": ("fattree3 8 --cut 2", "fattree3 20 10 --cut 11", "fattree3 34 --cut 60"),
    "whole tree": ("fattree3 8", "fattree3 20 10", "fattree3 34"),
    "random": ("random 22 9 5", "random 200 9 5", "random 2000 9 5"),
    "torus": ("torus 3 3 3 4", "torus 5 6 7 5", "torus 11 13 14 5"),
    "dragonfly": ("dragonfly 4 2 3", "dragonfly 7 4 5", "dragonfly 14 7 7"),
}


@dataclass
class Measure:
    """CPU time is that of the client and the daemon together."""
    cpu_seconds: float
    seconds: float
    megabytes: float
    failure: str = ""
    routing_seconds: float = 0


Results = dict[str, Measure]


class Unsupported(Exception):
    """A program refused a step. That is to be expected only of an earlier release."""


@dataclass
class Setting:
    """One build of ibsm at one size. In a step, {NAME} stands for one of its attributes."""
    build: Path
    size: int
    seed: int
    shape: str = "tree"
    daemons: list[int] = field(default_factory=list)
    cleanup: contextlib.ExitStack = field(default_factory=contextlib.ExitStack)
    api_port: int = 0
    metrics_port: int = 0
    token: str = ""
    folder: Path = field(default_factory=harness.new_folder)

    @property
    def recipe(self) -> str:
        return f"{SHAPES[self.shape][SIZES.index(self.size)]} --shuffle --seed {self.seed}"

    @property
    def dump(self) -> Path:
        return harness.fabric(self.recipe)

    @functools.cached_property
    def nodes(self) -> dict[str, str]:
        """The node GUIDs by name, without the adapter's part of a host's name."""
        return {name: "0x" + guid for guid, name in re.findall(
            r'^(?:Switch|Ca).*"[SH]-(\w+)".*# "([^" ]+)', self.dump.read_text(), re.MULTILINE)}

    @functools.cached_property
    def hosts(self) -> list[str]:
        return sorted(name for name in self.nodes if name.startswith("node"))

    @functools.cached_property
    def cabled_ports(self) -> int:
        return self.dump.read_text().count("\n[")

    @functools.cached_property
    def switch(self) -> str:
        """One without hosts, if there is such a switch."""
        return min((name for name in self.nodes if not name.startswith("node")),
                   key=lambda name: ("spine" not in name, name))

    @functools.cached_property
    def cable(self) -> str:
        """The number of a port of that switch that leads to another switch."""
        return str(re.findall(rf'^Switch.*# "{self.switch}"(?s:.*?)^\[(\d+)\]\s+"S-',
                              self.dump.read_text(), re.MULTILINE)[0])

    @property
    def new_folder(self) -> Path:
        return harness.new_folder()

    @property
    def switch_guid(self) -> str:
        return self.nodes[self.switch]

    @property
    def tenth(self) -> str:
        """A tenth of the hosts, as a host list."""
        return f"node[00001-{len(self.hosts) // 10:05}]"

    @property
    def port_guids(self) -> list[str]:
        """Those of the same hosts, as the REST API spells them."""
        return [f"{int(self.nodes[name], 16) + 1:016x}"
                for name in self.hosts[1:len(self.hosts) // 10 + 1]]

    @property
    def guids(self) -> str:
        return json.dumps(self.port_guids)

    def job(self, kind: str) -> int:
        """How large a step's work is: "constant", the cabled "ports", or the table "entries"."""
        nodes, switches = len(self.nodes), len(self.nodes) - len(self.hosts)
        return {"constant": 1, "ports": self.cabled_ports, "entries": nodes * switches}[kind]

    def fill(self, text: str) -> str:
        return re.sub(r"\{([a-z_]+)(?:\[(-?\d+)\])?\}", lambda match: str(
            getattr(self, match[1])[int(match[2])] if match[2] else getattr(self, match[1])), text)


@dataclass
class Step:
    """Its name starts with what it covers. After a comma, the name may say more."""
    name: str
    text: str = ""
    job: str = "ports"
    is_a_wait: bool = False  # then builds are compared by elapsed time, not by CPU time
    has_rival: bool = True  # False where release 0.1.0 has the step, but does other work for it

    def perform(self, setting: Setting) -> Measure:
        raise NotImplementedError

    def has_ended(self) -> bool:
        """Whether the work that it started is done, if a daemon may pause in that work."""
        return True

    def measure(self, setting: Setting) -> Measure:
        """Counts the daemons' work too, until they rest again."""
        before = after = sum(map(managers.cpu_seconds, setting.daemons))
        result = self.perform(setting)

        def is_over() -> bool:
            nonlocal after
            after = wait_until_idle(*setting.daemons)
            return self.has_ended()
        if setting.daemons:
            managers.wait_for(is_over, "the daemon to finish")
        result.cpu_seconds += after - before
        return result


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def wait_until_idle(*pids: int) -> float:
    """Gives the CPU time that the daemons have used by then.

    The lab, which is this process's parent, must rest too, or they may only be waiting for it.
    """
    while True:
        before = sum(map(managers.cpu_seconds, pids))
        time.sleep(0.02)
        states = [path.read_text().rpartition(")")[2].split()[0] for pid in (os.getppid(), *pids)
                  for path in Path(f"/proc/{pid}/task").glob("*/stat")]
        if sum(map(managers.cpu_seconds, pids)) - before < 0.001 and "R" not in states:
            return before


@dataclass
class Command(Step):
    """A command line: the name up to its comma, and then the text."""
    statuses: tuple[int, ...] = (0,)
    prints: str = ""  # a pattern that shows that it did its work, where the status does not
    keeps_token: bool = False

    def words(self, setting: Setting) -> list[str]:
        program, *words = shlex.split(f"{self.name.partition(',')[0]} {setting.fill(self.text)}")
        return [str(setting.build / program), *words]

    def perform(self, setting: Setting) -> Measure:
        run = harness.run(self.words(setting), LONGEST_SECONDS, statuses=(0, 1, 2))
        is_as_expected = setting.build != harness.BUILD or re.search(self.prints, run.output)
        if run.status not in self.statuses or not is_as_expected:
            raise Unsupported(f"status {run.status}: {(run.errors or run.output)[:500]}")
        if self.keeps_token:
            setting.token = run.output.strip()
        routing = re.search(r"([\d.]+) ms to route", run.output)
        return Measure(run.cpu_seconds, run.seconds, run.peak_megabytes,
                       routing_seconds=float(routing[1]) / 1000 if routing else 0)


@dataclass
class Engine(Command):
    """A dry run with one engine: reading, routing, the proof and the measures."""
    job: str = "entries"
    prints: str = r"(?m)^Engine +\S+$"  # and so not "NAME, as a fallback"
    vls: int = 1

    @property
    def engine(self) -> str:
        return self.name.partition(",")[0].split()[1]

    def words(self, setting: Setting) -> list[str]:
        return [str(setting.build / "ibsmctl"), "route", str(setting.dump), "--engine", self.engine,
                "--vls", str(self.vls), *shlex.split(setting.fill(self.text))]

    def time_opensm(self, setting: Setting, timeout: float) -> Optional[float]:
        options = ["--nue_max_num_vls", str(self.vls), *(["--qos"] if self.vls > 1 else [])]
        if self.engine in ("auto", "dragonfly"):
            return None
        if self.engine == "torus-2QoS":
            options += ["--torus_config",
                        str(harness.torus_conf(setting.dump, setting.recipe.split()[1:4]))]
        if self.engine == "file":
            options += ["--lfts_file", f"{setting.folder}/tables/opensm-lfts.dump"]
        return harness.opensm_engine_seconds(setting.dump, self.engine, *options, timeout=timeout)


class BringUp(Command):
    """`ibsmd --once` on a cold lab fabric, without the lab's own work."""

    def inside_lab(self, setting: Setting, command: list[str]) -> Measure:
        figures = setting.folder / "figures"
        harness.run([*harness.lab(setting.dump, "--no-timing"), "time", f"--output={figures}",
                     "--format=%U %S %e %M", *command, "--once", "--maxsmps", "64"])
        user, system, seconds, kilobytes = map(float, figures.read_text().split())
        return Measure(user + system, seconds, kilobytes / 1024)

    def perform(self, setting: Setting) -> Measure:
        return self.inside_lab(setting, [str(setting.build / "ibsmd"), *managers.ibsmd()[1:]])

    def time_opensm(self, setting: Setting, timeout: float) -> Optional[float]:
        return self.inside_lab(setting, managers.opensm()).cpu_seconds


def daemon_measure(setting: Setting, start: float) -> Measure:
    """For a call that the benchmark makes itself, only the daemon's share is of interest."""
    return Measure(0, time.monotonic() - start, managers.megabytes(setting.daemons[0]))


def ask(command: str, arguments: Any, path: str = "") -> Any:
    """Gives the last line of the daemon's reply."""
    with socket.socket(socket.AF_UNIX) as stream:
        stream.connect(path or os.environ["IBSM_SOCKET"])
        stream.sendall(json.dumps({"version": 1, "command": command,
                                   "arguments": arguments}).encode() + b"\n")
        with stream.makefile("rb") as reply:
            return json.loads(reply.read().rstrip().rpartition(b"\n")[2])


def status() -> Any:
    return ask("status", {})["result"]


def has_settled(result: Any) -> bool:
    """This and the next two take the result of the request that began the work."""
    now = status()
    return bool(now["settled"] and now["rounds"] != result.get("rounds"))


def has_read_counters(result: Any) -> bool:
    return bool(status()["counters"]["sweeps"] >= result["sweep"])


def is_master_again(result: Any) -> bool:
    return bool(status()["state"] == "master") and has_settled(result)


class Standby(Step):
    """Starts a second daemon with the first one's secret, and waits until it is in step."""

    def perform(self, setting: Setting) -> Measure:
        start = time.monotonic()
        if "replication" not in status():
            raise Unsupported("it copies no state")
        child = setting.cleanup.enter_context(subprocess.Popen(
            ["ibsm-lab", "exec", "--at", setting.hosts[2], "--",
             *managers.ibsmd("--maxsmps", "64", f"--socket={setting.folder}/standby.sock",
                             f"--set=secret_file={setting.folder}/secret")],
            stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL))
        setting.cleanup.callback(child.kill)
        setting.daemons.append(child.pid)
        managers.wait_for(lambda: any(peer["state"] == "in_step"
                                      for peer in status()["replication"]["peers"]), "the standby")
        return daemon_measure(setting, start)


@dataclass
class VirtualPort(Command):
    """A command of the lab that adds or removes a function, until the daemon serves so many."""
    served: int = 0

    def has_ended(self) -> bool:
        return bool(status()["vports_served"] == self.served)


@dataclass
class Request(Step):
    """A request on the control socket, with the text as its arguments."""
    socket_path: str = ""
    until: Optional[Callable[[Any], bool]] = None
    result: Any = None

    def has_ended(self) -> bool:
        return not self.until or self.until(self.result)

    def perform(self, setting: Setting) -> Measure:
        arguments = json.loads(setting.fill(self.text or "{}"))
        path = setting.fill(self.socket_path)
        if path and not os.path.exists(path):
            raise Unsupported(f"no daemon listens at {path}")
        start = time.monotonic()
        reply = ask(self.name.partition(",")[0].split()[1], arguments, path)
        if "result" not in reply:
            raise Unsupported(str(reply))
        self.result = reply["result"]
        return daemon_measure(setting, start)


@dataclass
class Call(Step):
    """An HTTP call, with the text as its body. Values take the place of the stars in its path."""
    values: tuple[str, ...] = ()
    query: str = ""

    def perform(self, setting: Setting) -> Measure:
        server, method, path = self.name.partition(",")[0].split()
        for value in self.values:
            path = path.replace("*", setting.fill(value), 1)
        port = setting.api_port if server == "REST" else setting.metrics_port
        base = "/ufmRest" if server == "REST" else ""
        body = setting.fill(self.text)
        start = time.monotonic()
        connection = http.client.HTTPConnection("127.0.0.1", port)
        try:
            connection.request(method, base + path + self.query, body or None,
                               {"Authorization": f"Bearer {setting.token}"})
            response = connection.getresponse()
            answer = response.read()
        except ConnectionError as error:
            raise Unsupported(str(error)) from error
        finally:
            connection.close()
        if response.status // 100 != 2:
            raise Unsupported(f"{response.status}: {answer[:500]!r}")
        return daemon_measure(setting, start)
