"""slow_clients.py PORT: stalled readers neither keep their replies nor lock others out."""

import json
import os
import select
import socket
import sys

SLOTS = 4
FABRIC = b'{"version":1,"command":"fabric","arguments":{"routes":true}}\n'
MEMBERS = b'{"version":1,"command":"partitions","arguments":{"pkey":32767}}\n'
SCRAPE = b"GET /metrics HTTP/1.0\r\n\r\n"


def ask_socket(request):
    client = socket.socket(socket.AF_UNIX)
    client.settimeout(60)
    client.connect(os.environ["IBSM_SOCKET"])
    client.sendall(request)
    return client


def ask_metrics():
    client = socket.socket()
    # Small segments keep the kernel's buffers small too, so that the daemon has to wait.
    client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
    client.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 536)
    client.settimeout(60)
    client.connect(("127.0.0.1", int(sys.argv[1])))
    client.sendall(SCRAPE)
    return client


def read_all(client):
    with client, client.makefile("rb") as stream:
        return stream.read()


def count_under_way(clients):
    """How many have been sent part of a reply, and have not been hung up on."""
    poll = select.poll()
    for client in clients:
        poll.register(client, select.POLLIN)
    return sum(events == select.POLLIN for _, events in poll.poll(0))


def control_socket():
    whole = read_all(ask_socket(FABRIC))
    stalled = [ask_socket(FABRIC) for _ in range(40)]
    assert "result" in json.loads(read_all(ask_socket(b'{"version":1,"command":"status"}\n')))
    assert 0 < count_under_way(stalled) <= SLOTS
    assert read_all(ask_socket(FABRIC)) == whole
    for client in stalled:
        client.close()
    members = read_all(ask_socket(MEMBERS)).splitlines()[:-1]
    assert len(members) == len(set(members)) == 648 + 54
    # More than there are slots, but each reads as soon as it is sent anything.
    replies = {ask_socket(FABRIC): b"" for _ in range(2 * SLOTS)}
    while replies:
        for client in select.select(list(replies), [], [], 60)[0]:
            piece = client.recv(1 << 20)
            replies[client] += piece
            if not piece:
                assert replies.pop(client) == whole
                client.close()


def metrics():
    series = read_all(ask_metrics()).count(b"ibsm_port_")
    stalled = [ask_metrics() for _ in range(SLOTS)]
    for client in stalled:
        assert client.recv(12) == b"HTTP/1.0 200"
    waiting = [ask_metrics() for _ in range(SLOTS)]
    waiting.pop().close()
    assert read_all(ask_metrics()).count(b"ibsm_port_") == series
    assert any(read_all(client).count(b"ibsm_port_") < series for client in stalled)


def unfinished_requests():
    crowd = [socket.create_connection(("127.0.0.1", int(sys.argv[1])), 5) for _ in range(150)]
    for client in crowd:
        client.sendall(SCRAPE[:10])
    assert b"ibsm_healthy" in read_all(ask_metrics())
    # The oldest have made way, long before their silence would have ended them.
    assert all(read_all(client) == b"" for client in crowd[:20])
    crowd[-1].sendall(SCRAPE[10:])
    assert b"ibsm_healthy" in read_all(crowd[-1])


control_socket()
metrics()
unfinished_requests()
