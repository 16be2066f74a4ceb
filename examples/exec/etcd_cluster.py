"""Cuts the power of three etcd members under load, and checks each acknowledged put on each member.

Usage: unplug exec --dir DIR -- python3 etcd_cluster.py DIR [ROUNDS] [FLAG OF ETCD]...
Each round cuts one member. Every fourth cuts all three at once.
"""
import http.client
import json
import socket
import subprocess
import sys
import time
from base64 import b64decode, b64encode
from pathlib import Path
from threading import Thread
from typing import Any

MEMBERS = range(3)
top = Path(sys.argv[1])
rounds = int(sys.argv[2]) if len(sys.argv) > 2 else 30
servers: dict[int, "subprocess.Popen[bytes]"] = {}
acknowledged: list[str] = []


def free_ports(count: int) -> list[int]:
    listeners = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    return [listener.getsockname()[1] for listener in listeners]


ports = free_ports(2 * len(MEMBERS))
client_urls, peer_urls = ([f"http://127.0.0.1:{port}" for port in ports[i::2]] for i in (0, 1))


def start(member: int) -> None:
    cluster = ",".join(f"m{other}={peer_urls[other]}" for other in MEMBERS)
    with open(top / f"m{member}.log", "ab") as log:
        servers[member] = subprocess.Popen(
            ["etcd", "--name", f"m{member}", "--data-dir", top / f"m{member}",
             "--listen-client-urls", client_urls[member],
             "--advertise-client-urls", client_urls[member],
             "--listen-peer-urls", peer_urls[member],
             "--initial-advertise-peer-urls", peer_urls[member], "--initial-cluster", cluster,
             "--heartbeat-interval", "50", "--election-timeout", "500", "--snapshot-count", "500",
             *sys.argv[3:]],
            stdout=log, stderr=log)


def post(member: int, path: str, **fields: str) -> Any:
    """Returns the member's answer, or None if it gives none."""
    body = {name: b64encode(text.encode()).decode() for name, text in fields.items()}
    connection = http.client.HTTPConnection("127.0.0.1", ports[2 * member], timeout=3)
    try:
        connection.request("POST", "/v3/kv/" + path, json.dumps(body))
        response = connection.getresponse()
        return json.load(response) if response.status == 200 else None
    except (OSError, http.client.HTTPException):
        return None
    finally:
        connection.close()


def put_for_ever(member: int) -> None:
    for number in range(sys.maxsize):
        key = f"key-{member}-{number}"
        if post(member, "put", key=key, value=key * 10) is None:
            time.sleep(0.05)
        else:
            acknowledged.append(key)


def check(member: int) -> None:
    wanted = list(acknowledged)
    end = time.monotonic() + 60
    while (answer := post(member, "range", key="key", range_end="kez")) is None:
        if any(server.poll() is not None for server in servers.values()) or time.monotonic() > end:
            sys.exit(f"FAILED: the cluster does not come back; its logs are in {top}")
        time.sleep(0.05)
    rows = {b64decode(row["key"]).decode(): b64decode(row["value"]).decode()
            for row in answer.get("kvs", [])}
    if lost := [key for key in wanted if rows.get(key) != key * 10]:
        sys.exit(f"FAILED: m{member} has lost {len(lost)} acknowledged puts, such as {lost[0]}")


def cut(directory: Path, members: list[int]) -> None:
    enough = len(acknowledged) + 100
    while len(acknowledged) < enough:
        time.sleep(0.01)
    subprocess.run(["unplug", "cut", directory], check=True, stdout=subprocess.DEVNULL)
    for member in members:
        servers[member].wait()
        start(member)


try:
    for index in MEMBERS:
        start(index)
        Thread(target=put_for_ever, args=(index,), daemon=True).start()
    check(0)
    for turn in range(rounds):
        if turn % 4 == 3:
            cut(top, list(MEMBERS))
        else:
            cut(top / f"m{turn % 4}", [turn % 4])
        for index in MEMBERS:
            check(index)
    print(f"passed: {len(acknowledged)} acknowledged puts have outlived {rounds} power losses")
finally:
    for process in servers.values():
        process.terminate()
    for process in servers.values():
        process.wait()
