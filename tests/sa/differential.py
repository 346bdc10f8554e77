#!/usr/bin/env python3
"""differential.py record FILE: asks OpenSM. differential.py compare FILE: asks ibsmd the same.

Each allowance below is a row of "Differences from OpenSM" in docs/sa.md.
"""
import os
import pickle
import random
import re
import struct
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Optional, Sequence

from sa_client import DELETE, GET, GET_MULTI, GET_TABLE, SET, Answer, Client, Request

SEED = int(os.environ.get("IBSM_TEST_SEED", 1))
MASKS_PER_RECORD = int(os.environ.get("IBSM_TEST_MASKS", 150))
MFT = 0x17
# The same as in differential.sh. A well-known key would reveal no ServiceKey.
SA_KEY = 0x5A5A5A5A5A5A5A5A
BROADCAST = "ff12401bffff000000000000ffffffff"
NODE, SERVICE, PATH, MEMBER, MULTIPATH, GUID_INFO, INFORM = 0x11, 0x31, 0x35, 0x38, 0x3a, 0x30, 0x03


# Over 2.5 and 10 Gb/s, under 10 and 20, exactly 100, and the best.
RATE_SELECTIONS = [0x02, 0x03, 0x43, 0x46, 0x90, 0xc3]
SEND_ONLY_MLID = 0xc004
ALIASES = {struct.pack(">QQ", 0xfe80 << 48, guid) for guid in (0xabc1, 0xabc2)}


def blank(record: bytes, start: int, end: int) -> bytes:
    return record[:start] + bytes(end - start) + record[end:]


def as_it_is(request: Request, record: bytes) -> Optional[bytes]:
    return record


def port_unless_down(request: Request, record: bytes) -> Optional[bytes]:
    is_down = record[36] & 15 == 1
    return None if is_down else record


def table_with_contents(request: Request, record: bytes) -> Optional[bytes]:
    return record if any(record[8:]) else None


def vl_table(request: Request, record: bytes) -> Optional[bytes]:
    matches = all(record[1 + bit] == request.record[1 + bit]
                  for bit in (1, 2) if request.mask >> bit & 1)
    return table_with_contents(request, record) if matches else None


def mft_without_senders(request: Request, record: bytes) -> Optional[bytes]:
    at = 8 + 2 * (SEND_ONLY_MLID - 0xc000)
    return table_with_contents(request, blank(record, at, at + 2))


def keys_near_end_ports(request: Request, record: bytes) -> Optional[bytes]:
    faces_switch = record[4] > 2
    return None if faces_switch else record[:2] + bytes(sorted(record[2:4])) + record[4:]


def path_without_unasked_alias(request: Request, record: bytes) -> Optional[bytes]:
    ends = {2: record[8:24], 3: record[24:40]}
    unasked = [end for bit, end in ends.items() if not request.mask >> bit & 1]
    names_partition_to_itself = request.mask >> 13 & 1 and record[40:42] == record[42:44]
    if record[8] == 0xff:
        return blank(blank(record, 42, 44), 49, 50)
    if ALIASES.intersection(unasked) or names_partition_to_itself:
        return None
    return blank(record, 0, 8)[:52] + bytes([0, record[53] & 15]) + record[54:]


def member_without_lifetime(request: Request, record: bytes) -> Optional[bytes]:
    if request.method == DELETE:
        return blank(record, 32, 48)
    is_broadcast = record[12:16] == b"\xff" * 4
    return record if is_broadcast else blank(record, 43, 44)


@dataclass
class Kind:
    name: str
    size: int
    # Those that both compare.
    components: Sequence[int]
    # What must agree of a record, or None for one that only OpenSM or only ibsmd lists.
    core: Callable[[Request, bytes], Optional[bytes]] = as_it_is
    # A Get counts the records that only one of them lists.
    methods: Sequence[int] = (GET, GET_TABLE, GET_TABLE)


KINDS = {
    NODE: Kind("NodeRecord", 108, range(15)),
    0x12: Kind("PortInfoRecord", 68, [*range(5), *range(6, 58)], port_unless_down, [GET_TABLE]),
    0x13: Kind("SL2VLTableRecord", 16, range(4), vl_table, [GET_TABLE]),
    0x14: Kind("SwitchInfoRecord", 24, range(20), lambda _, record: blank(record, 22, 24)),
    0x15: Kind("LFTRecord", 72, range(3)),
    MFT: Kind("MFTRecord", 72, range(5), mft_without_senders, [GET_TABLE]),
    0x18: Kind("SMInfoRecord", 25, [0, 1, 2, 3, 5, 6], lambda _, record: blank(record, 20, 24)),
    0x20: Kind("LinkRecord", 6, range(4)),
    GUID_INFO: Kind("GUIDInfoRecord", 72, range(4)),
    SERVICE: Kind("ServiceRecord", 176, range(37)),
    0x33: Kind("PKeyTableRecord", 72, [0, 3], keys_near_end_ports, [GET_TABLE]),
    PATH: Kind("PathRecord", 58, [*range(12), *range(13, 23)], path_without_unasked_alias),
    0x36: Kind("VLArbitrationTableRecord", 72, range(4), vl_table, [GET_TABLE]),
    MEMBER: Kind("MCMemberRecord", 50, [0, 1, 2, 3, 5, 6, 7, 9, *range(12, 18)],
                 member_without_lifetime),
    0xf3: Kind("InformInfoRecord", 60, range(3)),
    INFORM: Kind("InformInfo", 36, []),
}

SAQUERY = [
    "CPI", "NR", "NR 2", "NR 999", "PIR 1", "PIR 2/0", "PIR 2/1", "PIR 2/1/128", "SL2VL 1",
    "SL2VL 2/1/3", "--smkey 1 PKTR 2/1/0", "--smkey 1 PKTR 4/1/0", "PKTR", "VLAR 2/1/1",
    "VLAR 4/1/3", "IIR", "--smkey 1 IIR", "LR", "LR 2/1", "SR", "--smkey 1 SR",
    "PR --dlid 7 --sgid fe80::abc1", "PR --slid 1 --dlid 2", "PR --dlid 7 --slid 4 --pkey 0x8001",
    "PR --slid 1 --dlid 8 --mtu 0x83 --rate 0x43",
    "PR --slid 1 --dlid 8 --service_id 7 --qos_class 1", "MCMR", "--smkey 1 MCMR",
    "MCMR --mlid 0xc000", "LFTR", "LFTR 2/0", "MFTR 3", "GIR", "GIR 1/0", "SWIR", "SWIR 2", "SMIR",
    "-s", "-g", "--smkey 1 -m", "-D", "--src-to-dst 1:2",
]
DIFFERING_LINES = (r"^\s*(Capability mask 2|Response time value|MulticastFDBTop|ActCount"
                   rf"|service_id|qos_class|pkt_life\.+0x(80|92)|{SEND_ONLY_MLID:#x})")


def gid(guid: int) -> bytes:
    return struct.pack(">QQ", 0xfe80 << 48, guid)


def registrations(own_guid: int, own_lid: int) -> list[Request]:
    """Gives the registries something to list, and tries some that must be refused."""
    def join(method: int, mgid: str, mask: int, state: int, mtu: int = 0x84) -> Request:
        return Request(method, MEMBER, mask, struct.pack(
            ">16s16sIHBBHBBIB", bytes.fromhex(mgid), gid(own_guid), 0xb1b, 0, mtu, 0, 0xffff, 0x83,
            0, 0, 0x20 | state))

    def service(number: int, pkey: int) -> Request:
        return Request(SET, SERVICE, (1 << 37) - 1, struct.pack(
            ">Q16sH2xI16s64s64s", number, gid(own_guid), pkey, 0xffffffff, bytes([number]) * 16,
            b"service%d" % number, bytes(range(number, number + 64))))

    def subscribe(trap: int, on: int = 1) -> Request:
        return Request(SET, INFORM, 0, struct.pack(">16xHH2xBBHHII", 0xffff, 0, 1, on, 0xffff, trap,
                                                   1 << 8, 0xffffff))

    other = "ff12401bffff0000000000000000000"
    return [
        join(SET, BROADCAST, 0x10083, 1), join(SET, other + "1", 0x173f7, 1),
        join(SET, other + "1", 0x173f7, 4), join(DELETE, other + "1", 0x10003, 4),
        join(SET, other + "2", 0x173f7, 8), join(SET, other + "3", 0x10083, 1),
        join(SET, other + "3", 0x173f7, 2), join(SET, BROADCAST, 0x173f7, 1, mtu=0x85),
        join(DELETE, other + "3", 0x10003, 1), service(1, 0xffff), service(2, 0x8001),
        service(3, 0x8666), subscribe(129), subscribe(145), subscribe(256), subscribe(130, on=0),
        Request(SET, GUID_INFO, 0x63, struct.pack(">H6x3Q", own_lid, 0, 0xabc1, 0xabc2)),
    ]


def random_request(rng: random.Random, attribute: int, records: list[bytes]) -> Request:
    """Asks for one record, or for a cross of two, by a few components."""
    kind = KINDS[attribute]
    cut = rng.choice([kind.size, rng.randrange(0, kind.size, 2)])
    record = bytearray(rng.choice(records)[:cut] + rng.choice(records)[cut:])
    count = rng.randint(1, min(4, len(kind.components)))
    mask = sum(1 << bit for bit in rng.sample(kind.components, count))
    if attribute in (PATH, MEMBER):
        places = {PATH: {54: 16, 55: 18, 56: 20}, MEMBER: {38: 4, 42: 8}}[attribute]
        for at, selector_bit in places.items():
            if rng.random() < 0.2 or mask >> selector_bit & 3 == 3:
                record[at] = (rng.choice(RATE_SELECTIONS) if selector_bit in (18, 8)
                              else rng.randrange(4) << 6 | rng.randint(2, 5))
                mask |= 3 << selector_bit
    by_join_state = attribute == MEMBER and mask >> 16 & 1
    method = rng.choice(kind.methods)
    if attribute == PATH and method == GET:
        mask = mask & ~(1 << 13) | rng.choice([0x0c, 0x0c, 0x3c])
    return Request(method, attribute, mask, bytes(record),
                   SA_KEY if by_join_state else rng.choice([0, SA_KEY]))


def make_requests(client: Client) -> list[Request]:
    rng = random.Random(SEED)
    requests = []
    for attribute, kind in KINDS.items():
        if attribute == INFORM:
            continue
        listed = client.ask(Request(GET_TABLE, attribute, key=SA_KEY)).records
        records = sorted(record for record in listed
                         if kind.core(Request(GET_TABLE, attribute, 0xc, record), record))
        assert records, f"OpenSM has no {kind.name} to make queries from"
        requests += [Request(GET_TABLE, attribute, key=key) for key in (0, SA_KEY)]
        requests += [Request(GET_TABLE, attribute, 1 << bit, rng.choice(records), SA_KEY)
                     for bit in kind.components for _ in range(3)]
        requests += [random_request(rng, attribute, records) for _ in range(MASKS_PER_RECORD)]
    gids = sorted(gid(*struct.unpack_from(">Q", node, 24))
                  for node in client.ask(Request(GET_TABLE, NODE)).records)
    own_gid = gid(own_port()[0])
    for method in (GET, GET_TABLE):
        for target in (gids[0], gid(0x404), bytes.fromhex(BROADCAST), bytes(16)):
            # As IPoIB, RDMA CM and srp_daemon ask.
            masks = [0x340c] if target[0] == 0xff else [0x340c, 0x780f, 0x3c0f, 0x124c]
            record = struct.pack(">8x16s16s2H5xBH", target, own_gid, 2, 2, 0x81, 0xffff)
            requests += [Request(method, PATH, mask, record) for mask in masks]
    requests.append(Request(GET_MULTI, MULTIPATH, 0x180040,
                            struct.pack(">5xB9xBB7x", 1, 1, 1) + gids[0] + gids[-1]))
    return requests


def await_trees(client: Client) -> None:
    """Until the switches of both members have the last group in which both receive."""
    deadline, at = time.monotonic() + 60, 8 + 2 * (SEND_ONLY_MLID - 1 - 0xc000)
    while sum(any(block[at:at + 2]) for block in client.ask(Request(GET_TABLE, MFT)).records) < 2:
        assert time.monotonic() < deadline, "the multicast tables stay empty"
        time.sleep(0.05)


def own_port() -> tuple[int, int]:
    text = subprocess.check_output(["ibstat"], text=True)
    guid, lid = (re.findall(rf"{name}: (\w+)", text)[0] for name in ("Port GUID", "Base lid"))
    return int(guid, 16), int(lid)


def saquery(arguments: str) -> list[str]:
    """Its exit status and records, in no order."""
    run = subprocess.run(["saquery", *arguments.split()], capture_output=True, text=True)
    lines = [line for line in run.stdout.splitlines() if not re.search(DIFFERING_LINES, line)]
    return [f"status {run.returncode}", *sorted(re.split(r"\n(?=\S)", "\n".join(lines)))]


def comparable(request: Request, answer: Answer) -> list[str]:
    kind = KINDS[PATH if request.attribute == MULTIPATH else request.attribute]
    cores = (kind.core(request, record[:kind.size]) for record in answer.records)
    return [f"status {answer.status:#x}", *sorted(core.hex() for core in cores if core)]


def agree(question: object, theirs: list[str], ours: list[str]) -> bool:
    if theirs != ours:
        print(question)
        for name, one, other in (("OpenSM", theirs, ours), ("ibsmd", ours, theirs)):
            print(f"  {name}, of {len(one) - 1}: {[line for line in one if line not in other][:2]}")
    return theirs == ours


def describe(request: Request) -> str:
    bits = [bit for bit in range(64) if request.mask >> bit & 1]
    return (f"attribute {request.attribute:#x} method {request.method:#x} key {request.key} "
            f"components {bits} of {request.record.hex()}")


def main(mode: str, path: Path) -> int:
    client = Client()
    requests = registrations(*own_port())
    answers = [client.ask(request) for request in requests]
    if mode == "register":
        return 0
    await_trees(client)
    recorded = pickle.loads(path.read_bytes()) if mode == "compare" else None
    queries = recorded["queries"] if recorded else make_requests(client)
    answers += [client.ask(request) for request in queries]
    texts = [saquery(arguments) for arguments in SAQUERY]
    if not recorded:
        path.write_bytes(pickle.dumps({"queries": queries, "answers": answers, "texts": texts}))
        return 0

    verdicts = [agree(describe(request), comparable(request, theirs), comparable(request, ours))
                for request, theirs, ours in zip(requests + queries, recorded["answers"], answers)]
    verdicts += [agree(f"saquery {arguments}", theirs, ours)
                 for arguments, theirs, ours in zip(SAQUERY, recorded["texts"], texts)]
    print(f"seed {SEED}: {sum(verdicts)} of {len(verdicts)} answers agree, "
          f"{sum(bool(answer.records) for answer in answers)} of the raw ones with records")
    return not all(verdicts)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], Path(sys.argv[2])))
