"""What the benchmarks share: the standard fabrics, simulators, OpenSM, medians and ratios.

A benchmark is an executable script in this folder. It finds the programs in $IBSM_BUILD, or in
build/ at the top of the tree, and compares only what it measured in the same run.
"""
import atexit
import contextlib
import datetime
import json
import os
import re
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable, Iterator, Optional, Sequence, Union

Command = Sequence[Union[str, Path]]

FABRICS = {
    "whole648": "fattree2 36",
    "whole3456": "fattree3 24",
    "cut3456": "fattree3 24 --cut 69 --shuffle",
    "messy1024": "fattree3 16 --cut 20 --hosts-off 30 --shuffle --agents --upper-hosts 4",
    "bundles512": "fattree3 16 8 --cut 10 --shuffle",
    "torus216": "torus 6 6 6 2 --cut 6",
    "dragonfly264": "dragonfly 8 4 4",
    "random256": "random 256 8 4",
    "whole11664": "fattree3 36",
    "whole32768": "fattree3 64 32",
}

# OpenSM's default of 4 SMPs in flight would make it needlessly slow on a simulator.
ONE_SWEEP = ("--once", "--maxsmps", "64")

BUILD = Path(os.environ.get("IBSM_BUILD", Path(__file__).parent.parent / "build")).resolve()
SCRATCH = Path(tempfile.mkdtemp(prefix="ibsm-bench."))
atexit.register(shutil.rmtree, SCRATCH, ignore_errors=True)
signal.signal(signal.SIGTERM, signal.default_int_handler)
os.environ["PATH"] = f"{BUILD}:{os.environ['PATH']}:/usr/sbin"


@dataclass
class Run:
    """One finished program. CPU time and memory include the children that it waited for."""
    seconds: float
    cpu_seconds: float
    peak_megabytes: float
    output: str
    status: int
    errors: str


def new_folder() -> Path:
    return Path(tempfile.mkdtemp(dir=SCRATCH))


def fabric(name: str) -> Path:
    """The dump of a standard fabric, or of any arguments of `ibsm-lab generate`."""
    path = SCRATCH / (name.replace(" ", "_") + ".topo")
    if not path.exists():
        path.write_text(run(["ibsm-lab", "generate", *FABRICS.get(name, name).split()]).output)
    return path


def real_dump(name: str) -> Optional[Path]:
    """The dump of a real cluster, if the folder $IBSM_TEST_DATA has it."""
    path = Path(os.environ.get("IBSM_TEST_DATA", "/nonexistent")) / "dumps" / f"{name}.topo"
    return path.resolve() if path.exists() else None


def run(command: Command, timeout: float = 900, statuses: Sequence[int] = (0,)) -> Run:
    """Runs a program to its end. Raises TimeoutError, or ends the benchmark if it fails."""
    with (tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors,
          tempfile.NamedTemporaryFile("w+") as peak):
        # A child's ru_maxrss starts at its parent's, so a small parent has to read it.
        measured = ["time", "--quiet", "--format=%M", f"--output={peak.name}", *map(str, command)]
        start = time.monotonic()
        child = subprocess.Popen(measured, stdin=subprocess.DEVNULL, stdout=output, stderr=errors,
                                 cwd=SCRATCH, process_group=0)
        watchdog = threading.Timer(timeout, os.killpg, (child.pid, signal.SIGKILL))
        watchdog.start()
        try:
            _, status, usage = os.wait4(child.pid, 0)
        except KeyboardInterrupt:
            os.killpg(child.pid, signal.SIGKILL)
            raise
        finally:
            watchdog.cancel()
        seconds = time.monotonic() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        words = " ".join(map(str, command))
        if seconds >= timeout:
            raise TimeoutError(f"{words}: not done after {timeout} s")
        output.seek(0)
        errors.seek(0)
        if child.returncode not in statuses:
            sys.exit(f"{words}: status {child.returncode}\n{errors.read()[-2000:]}")
        return Run(seconds, usage.ru_utime + usage.ru_stime, int(peak.read()) / 1024, output.read(),
                   child.returncode, errors.read())


def ibsmctl(*words: Union[str, Path], statuses: Sequence[int] = (0,)) -> Any:
    """What the command prints with --json."""
    return json.loads(run(["ibsmctl", *words, "--json"], statuses=statuses).output)


@contextlib.contextmanager
def ibsim(dump: Path) -> Iterator[list[str]]:
    """A private ibsim. Gives the words to put before a command that is to run on it."""
    name = f"ibsm-bench-{os.getpid()}-{time.monotonic_ns()}"
    simulator = subprocess.Popen(
        ["ibsim", "-s", "-n", "-N", "60000", "-S", "6000", "-P", "500000", "-L", "49152", dump],
        env={**os.environ, "IBSIM_SOCKNAME": name}, stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        while f"@{name}:ctl" not in Path("/proc/net/unix").read_text():
            if simulator.poll() is not None:
                sys.exit(f"ibsim did not load {dump}")
            time.sleep(0.05)
        yield ["env", f"IBSIM_SOCKNAME={name}", "ibsim-run"]
    finally:
        simulator.kill()
        simulator.wait()


def lab(dump: Path, *options: str) -> list[str]:
    """The words to put before a command that is to run on a lab fabric of its own."""
    return ["ibsm-lab", "run", str(dump), *options, "--"]


def opensm_command(folder: Path, *options: str) -> list[str]:
    """OpenSM without a configuration file, and with its cache, log and dumps in the folder."""
    return ["env", f"OSM_TMP_DIR={folder}", f"OSM_CACHE_DIR={folder}", "opensm", "--config",
            "/dev/null", "--log_file", f"{folder}/opensm.log", "--dump_files_dir", str(folder),
            *options]


def opensm(simulator: Sequence[str], *options: str, folder: Optional[Path] = None,
           timeout: float = 900) -> Run:
    """One sweep of OpenSM. It leaves its tables in the folder if the options hold "-D", "0x43"."""
    return run([*simulator, *opensm_command(folder or new_folder(), *ONE_SWEEP, *options)], timeout)


def opensm_log_until(text: str, simulator: Sequence[str], *options: str, timeout: float) -> str:
    """The log of one sweep of OpenSM, which is cut short once the log holds the text."""
    folder, deadline, log = new_folder(), time.monotonic() + timeout, ""
    command = [*simulator, *opensm_command(folder, *ONE_SWEEP, *options)]
    with ((folder / "opensm.log").open("w+", errors="replace") as file,
          subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
                           cwd=SCRATCH, process_group=0) as child):
        try:
            while text not in log and child.poll() is None:
                if time.monotonic() > deadline:
                    raise TimeoutError(f"{' '.join(command)}: not done after {timeout} s")
                time.sleep(0.2)
                log += file.read()
            return log + file.read()
        finally:
            if child.poll() is None:
                os.killpg(child.pid, signal.SIGKILL)


def seconds_between(log: str, first: str, last: str) -> float:
    """The time in an OpenSM log from the first line that holds one text to that of another."""
    def moment(text: str) -> datetime.datetime:
        line = re.search(rf"^(\w+ \d+ [\d:]+ \d+) .*{re.escape(text)}", log, re.MULTILINE)
        if not line:
            sys.exit(f"OpenSM did not log '{text}'")
        return datetime.datetime.strptime(f"2000 {line[1]}", "%Y %b %d %H:%M:%S %f")
    return (moment(last) - moment(first)).total_seconds()


def torus_conf(dump: Path, lengths: Sequence[Union[int, str]]) -> Path:
    """The hints without which OpenSM finds no torus of three dimensions."""
    guids = {name: guid for guid, name in
             re.findall(r'^Switch.*"S-(\w+)".*"sw-([\d-]+)"', dump.read_text(), re.MULTILINE)}
    lines = ["torus {} {} {}".format(*lengths)]
    for axis, neighbour in (("x", "1-0-0"), ("y", "0-1-0"), ("z", "0-0-1")):
        lines.append(f"{axis}p_link 0x{guids['0-0-0']} 0x{guids[neighbour]}")
    path = new_folder() / "torus-2QoS.conf"
    path.write_text("\n".join(lines) + "\n")
    return path


def opensm_engine_seconds(dump: Path, engine: str, *options: str,
                          timeout: float = 900) -> Optional[float]:
    """On ibsim, from the start of OpenSM's engine to its full tables. None if it gives up."""
    done = f"{engine} tables configured on all switches"
    with ibsim(dump) as simulator:
        log = opensm_log_until(done, simulator, "-D", "0x07", "-R", engine, *options,
                               timeout=timeout)
    return seconds_between(log, f"building routing with '{engine}'", done) if done in log else None


def run_count(default: int = 3) -> int:
    """How often to repeat a measurement. $IBSM_BENCH_RUNS overrides the default."""
    return int(os.environ.get("IBSM_BENCH_RUNS", default))


def median(measure: Callable[[], float], runs: int = 3) -> float:
    return statistics.median(measure() for _ in range(run_count(runs)))


def print_ratio(what: str, ours: float, theirs: float, unit: str = "s", other: str = "OpenSM",
                more_is_better: bool = False) -> float:
    """Prints both figures and how many times better ours is, and returns that."""
    better, worse = (ours, theirs) if more_is_better else (theirs, ours)
    ratio = better / worse if worse else float("inf")
    print(f"{what:<44} ibsm {ours:>10.6g} {unit}   {other} {theirs:>10.6g} {unit}   {ratio:.2f}x",
          flush=True)
    return ratio
