"""Running either subnet manager as a daemon inside a lab, and judging what it installed."""
import contextlib
import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path
from typing import Any, Callable, Iterator, Sequence

import harness

# The rival is another build of ibsm, to compare with. This is its folder.
RIVAL = os.environ.get("IBSM_BENCH_RIVAL")


def ibsmd(*options: str) -> list[str]:
    return ["ibsmd", "--config", "/dev/null", "--state-dir", str(harness.new_folder()), *options]


def rival(*options: str) -> list[str]:
    return [f"{RIVAL}/ibsmd", *ibsmd(*options)[1:]]


def opensm(*options: str) -> list[str]:
    return harness.opensm_command(harness.new_folder(), *options)


def inside_lab(dump: Path, lab_options: Sequence[str], *arguments: str) -> Any:
    """Runs this script again in a new lab, with "inside" first, and gives the JSON it prints."""
    command = [sys.executable, str(Path(sys.argv[0]).resolve()), "inside", *arguments]
    return json.loads(harness.run([*harness.lab(dump, *lab_options), *command], 7200).output)


def status() -> Any:
    """That of the daemon in this lab, healthy or not."""
    return harness.ibsmctl("status", statuses=(0, 1))


def lab_stats(*options: str) -> Any:
    return json.loads(harness.run(["ibsm-lab", "stats", "--json", *options]).output)


def wait_for(holds: Callable[[], bool], what: str, interval: float = 0.2) -> None:
    deadline = time.monotonic() + 600
    while not holds():
        if time.monotonic() > deadline:
            sys.exit(f"gave up waiting for {what}")
        time.sleep(interval)


def cpu_seconds(pid: int) -> float:
    """Of all its threads, to the nanosecond."""
    return sum(int(path.read_text().split()[0])
               for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def megabytes(pid: int, field: str = "VmRSS") -> float:
    return int(re.findall(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024


def wait_until_calm(pid: int) -> None:
    """Until every port is Active, and the manager has rested for half a second."""
    def is_calm() -> bool:
        before = cpu_seconds(pid)
        time.sleep(0.5)
        return cpu_seconds(pid) - before < 0.005 and not lab_stats()["inactive_ports"]
    wait_for(is_calm, "the fabric to be up", 0)


@contextlib.contextmanager
def daemon(command: Sequence[str]) -> Iterator[int]:
    """Gives the process id, once the fabric is up."""
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as child:
        try:
            wait_until_calm(child.pid)
            yield child.pid
        finally:
            child.kill()


@contextlib.contextmanager
def read_back(simulator: Sequence[str] = ()) -> Iterator[tuple[Path, Path]]:
    """Gives the files of the topology and the tables, as the stock tools read them."""
    folder = harness.new_folder()
    harness.run([*simulator, "sh", "-ec",
                 f"cd {folder}; ibnetdiscover -o 16 >topology; dump_fts -n >tables"])
    yield folder / "topology", folder / "tables"
    os.remove(folder / "tables")


def describe_faults(topology: Path, tables: Path) -> str:
    """What is wrong with the tables, or "sound"."""
    verdict = harness.ibsmctl("verify", topology, tables, statuses=(0, 1))
    faults = [f"{verdict[field]} {what}" for field, what in
              (("unreachable_host_pairs", "host pairs unreachable"),
               ("unreachable_management", "management routes missing")) if verdict[field]]
    return ", ".join(faults + ([] if verdict["deadlock_free"] else ["a credit loop"])) or "sound"


def judge_tables(simulator: Sequence[str] = ()) -> str:
    """What is wrong with the tables that the switches hold, or "sound"."""
    with read_back(simulator) as files:
        return describe_faults(*files)
