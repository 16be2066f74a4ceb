#!/usr/bin/python3
"""store.py write [nosync] | recover | check"""
import os
import sys
from pathlib import Path

import plyvel

LIFE = os.environ.get("UNPLUG_LIFE", "1")


def value_of(key: str) -> bytes:
    return key.encode() * 100


def write(sync: bool) -> None:
    # Opening again turns the log into a table, and starts a new log and a new manifest.
    for session in range(2):
        database = plyvel.DB("db", create_if_missing=True)
        for row in range(3):
            key = f"{LIFE}-{session}-{row}"
            database.put(key.encode(), value_of(key), sync=sync)
            print(key, flush=True)
        database.close()


def check() -> None:
    database = plyvel.DB("db", create_if_missing=True)
    for key in Path(os.environ["UNPLUG_ACKS"]).read_text().split():
        assert database.get(key.encode()) == value_of(key), f"the write {key} is lost"


if sys.argv[1] == "write":
    write("nosync" not in sys.argv)
elif sys.argv[1] == "recover":
    plyvel.DB("db", create_if_missing=True).close()
else:
    check()
