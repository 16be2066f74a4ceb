"""Kills Redis after a write, and reads it back. $APPENDFSYNC chooses when Redis syncs its log."""
import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def ask(directory: Path, *words: str) -> str:
    command = ["redis-cli", "-s", "socket", *words]
    return subprocess.run(command, cwd=directory, capture_output=True, text=True).stdout.strip()


@contextmanager
def server_until_killed(directory: Path) -> Iterator[None]:
    flags = ["--port", "0", "--unixsocket", "socket", "--appendonly", "yes"]
    flags += ["--appendfsync", os.environ.get("APPENDFSYNC", "always")]
    with subprocess.Popen(["redis-server", *flags], cwd=directory) as server:
        try:
            while ask(directory, "ping") != "PONG":
                assert server.poll() is None, "Redis does not start"
                time.sleep(0.01)
            yield
        finally:
            server.kill()


def test_a_write_outlives_a_kill(tmp_path: Path) -> None:
    for count in range(1, 21):
        with server_until_killed(tmp_path):
            assert ask(tmp_path, "incr", "counter") == str(count)
