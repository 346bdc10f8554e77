#!/usr/bin/python3
"""plant_bugs.py [NAME...]: plants each bug in a copy of the sources, and has the soak find it.

With --check, it only makes sure that every bug can still be planted.
"""
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

SOURCES = Path(__file__).resolve().parents[2]
MOST_SEEDS = int(os.environ.get("IBSM_SOAK_SEEDS", 10000))
SEEDS_AT_ONCE = 20

# name: file, the code as it is, the code with the bug
BUGS = {
    "unordered-writes": (
        "routing/transition/transition.c", "\t\t\t\treturn false;\n\treturn true;",
        "\t\t\t\treturn true;\n\treturn true;"),
    "maps-under-traffic": (
        "sm/attributes/vl_tables.c", "if (!intent->may_remap && is_map_in_use(block)) {",
        "if (false && is_map_in_use(block)) {"),
    "sl-change-untold": (
        "sm/plan/routes.c", "\tif (plan->changes_sls)\n", "\tif (false)\n"),
    "multicast-adds-first": (
        "sm/multicast/mft_pass.c", "if (held_mlids >> i & 1)", "if (held_mlids >> i & 0)"),
    "trunk-not-freed": (
        "sm/attributes/link_state.c",
        "sa_may_activate(intent->sa, port->device->guid, port->number)", "true"),
    "active-before-keys": (
        "sm/attributes/link_state.c",
        "(port->pkeys_in_place || !port_managed_pkey_blocks(port)) &&", ""),
    "active-before-routes": (
        "sm/plan/executor.c", "if (is_whole && lft_matches(device, plan->wanted)) {",
        "if (is_whole) {"),
    "no-enforcement": (
        "sm/attributes/port_settings.c", "enforce && can->enforces_inbound &&",
        "false && enforce && can->enforces_inbound &&"),
    "change-bit-erased": (
        "sm/attributes/switch_info.c", "info.port_state_change = clears_change;",
        "info.port_state_change = 1;"),
    "restart-unnoticed": (
        "sm/attributes/restart.c", '#include "sm/attributes/restart.h"\n',
        '#include "sm/attributes/restart.h"\n#define device_note_restart(device) (void)0\n'
        "#define device_invalidate(device, cause) (void)0\n"),
    "stored-lids-ignored": (
        "sm/plan/addresses.c", "uint16_t stored = lid_store_find(claims->store, port->guid);",
        "uint16_t stored = 0;"),
    "key-before-store": (
        "sm/store/keyring.c", "if (state_file_is_saved(keyring->file) ||",
        "if (true ||"),
    "no-handover": (
        "sm/election/election.c",
        "return *peer && election_is_better(&(*peer)->info, self) ? VERDICT_HAND_OVER : ",
        "return "),
    "rival-ignored": (
        "sm/election/election.c", "*peer = best_in(peers, SM_MASTER, false);", "*peer = NULL;"),
    "no-reregister": (
        "sm/attributes/port_settings.c", "info.client_reregister = is_to_rejoin(intent, port);",
        "info.client_reregister = false;"),
    "no-wait-for-standby": (
        "sm/replication/master.c", "confirmed = MIN(confirmed, standby->sequence);", "continue;"),
    "no-fetch": (
        "sm/replication/master.c", "\tif (is_ahead(standby)) {", "\tif (false) {"),
    "limited-becomes-full": (
        "conf/partitions.c", "(uint8_t)(is_added ? membership : MEMBER_NONE)",
        "(uint8_t)(is_added ? MAX(membership, MEMBER_FULL) : MEMBER_NONE)"),
    "mute-not-retried": (
        "sm/access/session.c", "\tnote_response(session, RESPONSE_ON_RECOGNITION);\n", ""),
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
    (tree / file).write_text(source.replace(sound, planted))
    build(tree)
    failure = first_failure(tree)
    (tree / file).write_text(source)
    print(f"{name:22} {failure or 'NOT CAUGHT'}", flush=True)
    return failure is not None


def check_places(names):
    stale = [f"{name}: {BUGS[name][0]} has changed; plant this bug anew" for name in names
             if (SOURCES / BUGS[name][0]).read_text().count(BUGS[name][1]) != 1]
    if stale:
        sys.exit("\n".join(stale))


def main():
    if sys.argv[1:] == ["--check"]:
        return check_places(BUGS)
    names = sys.argv[1:] or list(BUGS)
    if not set(names) <= set(BUGS):
        sys.exit(f"{__doc__}\nThe names are: {', '.join(BUGS)}")
    check_places(names)
    with tempfile.TemporaryDirectory() as scratch:
        tree = Path(scratch) / "ibsm"
        shutil.copytree(SOURCES, tree,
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
