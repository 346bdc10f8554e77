#!/usr/bin/python3
"""plant_bugs.py [NAME...]: plants each bug in a copy of the sources, and has the soak find it."""
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

MOST_SEEDS = 10000
SEEDS_AT_ONCE = 20

# name: file, the code as it is, the code with the bug
BUGS = {
    "unordered-writes": (
        "routing/transition/transition.c", "if (!wiring || only_fills_gaps(wiring, old)) {",
        "if (!wiring || only_fills_gaps(wiring, old) || wiring) {"),
    "maps-under-traffic": (
        "sm/round/reading_stages.c", "round->intent.may_remap = !round->intent.may_write;",
        "round->intent.may_remap = true;"),
    "sl-change-untold": (
        "sm/plan/routes.c", "\tif (plan->changes_sls)\n", "\tif (false)\n"),
    "multicast-adds-first": (
        "sm/multicast/mft_pass.c", "start_phase(mft, MFT_REMOVE);", "start_phase(mft, MFT_ADD);"),
    "trunk-not-freed": (
        "sm/phases/activate.c", " || port->awaits_multicast ||", " ||"),
    "active-before-keys": (
        "sm/phases/activate.c", "(port->pkeys_safe || !pkeys_are_managed(port));", "true;"),
    "active-before-routes": (
        "sm/phases/activate.c", "(!device_is_switch(device) || device->lft_complete) &&", ""),
    "no-enforcement": (
        "sm/phases/settings.c", "enforce && can->enforces_inbound &&",
        "false && enforce && can->enforces_inbound &&"),
    "change-bit-echoed": (
        "sm/phases/settings.c", "info.port_state_change = clear_change;",
        "info.port_state_change |= clear_change;"),
    "restart-unnoticed": (
        "sm/subnet/subnet.c", "\tdevice->lft_blocks = 0;\n", ""),
    "stored-lids-ignored": (
        "sm/round/addresses.c", "uint16_t stored = lid_store_find(claims->store, port->guid);",
        "uint16_t stored = 0;"),
    "key-before-store": (
        "sm/store/keyring.c", "if (state_file_is_saved(keyring->file))\n\t\treturn key",
        "if (true)\n\t\treturn key"),
    "no-handover": (
        "sm/election/election.c",
        "return *peer && election_is_better(&(*peer)->info, self) ? VERDICT_HAND_OVER : ",
        "return "),
    "rival-ignored": (
        "sm/election/election.c", "*peer = best_in(peers, SM_MASTER, false);", "*peer = NULL;"),
    "no-reregister": (
        "sm/phases/settings.c", "info.client_reregister = is_to_rejoin(run->intent, port);",
        "info.client_reregister = false;"),
    "mute-not-retried": (
        "sm/watch.c", "\tend->device->failing = false;\n", ""),
}


def build(tree):
    subprocess.run(["make", "-s", f"-j{os.cpu_count()}", "tests/soak/soak_test"], cwd=tree,
                   check=True, stdout=subprocess.DEVNULL)


def first_failure(tree):
    for first in range(1, MOST_SEEDS, SEEDS_AT_ONCE):
        soak = subprocess.run([tree / "tests/soak/soak_test", str(first), str(SEEDS_AT_ONCE)],
                              capture_output=True, text=True, errors="replace")
        # Neither a crash counts, nor a seed that fails without the bug too.
        for seed, condition in re.findall(r'seed (\d+): FAILS (".*?")', soak.stderr):
            if not subprocess.run([tree / "sound_soak", seed], capture_output=True).returncode:
                return f"seed {seed} fails {condition}"
    return None


def try_bug(tree, name):
    file, sound, planted = BUGS[name]
    source = (tree / file).read_text()
    if source.count(sound) != 1:
        sys.exit(f"{name}: {file} has changed; plant this bug anew")
    (tree / file).write_text(source.replace(sound, planted))
    build(tree)
    failure = first_failure(tree)
    (tree / file).write_text(source)
    print(f"{name:22} {failure or 'NOT CAUGHT'}", flush=True)
    return failure is not None


def main():
    names = sys.argv[1:] or list(BUGS)
    if not set(names) <= set(BUGS):
        sys.exit(f"{__doc__}\nThe names are: {', '.join(BUGS)}")
    with tempfile.TemporaryDirectory() as scratch:
        tree = Path(scratch) / "ibsm"
        shutil.copytree(Path(__file__).resolve().parents[2], tree,
                        ignore=shutil.ignore_patterns(".git", "build", "build-[!a]*"))
        subprocess.run("autoreconf -i && ./configure -q", shell=True, cwd=tree, check=True,
                       capture_output=True)
        build(tree)
        shutil.copy(tree / "tests/soak/soak_test", tree / "sound_soak")
        caught = sum(try_bug(tree, name) for name in names)
    print(f"{caught} of {len(names)} bugs were caught")
    return 0 if caught == len(names) else 1


if __name__ == "__main__":
    sys.exit(main())
