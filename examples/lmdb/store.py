#!/usr/bin/python3
"""store.py create | write sync|nosync | check"""
import os
import sys
from pathlib import Path

import lmdb


def value_of(key: bytes) -> bytes:
    return key * 100


def write(sync: bool, commits: range) -> None:
    with lmdb.open("db", sync=sync) as database:
        for commit in commits:
            with database.begin(write=True) as transaction:
                for row in range(10):
                    key = f"{commit}-{row}".encode()
                    transaction.put(key, value_of(key))
            print(commit, flush=True)


def check() -> None:
    with lmdb.open("db", create=False) as database, database.begin() as transaction:
        rows = dict(transaction.cursor())
    for key, value in rows.items():
        assert value == value_of(key), f"row {key!r} is damaged"
    for commit in ["0", *Path(os.environ["UNPLUG_ACKS"]).read_text().split()]:
        for row in range(10):
            assert f"{commit}-{row}".encode() in rows, f"commit {commit} is lost"


if sys.argv[1] == "create":
    write(True, range(1))
elif sys.argv[1] == "write":
    first = 10 * int(os.environ.get("UNPLUG_LIFE", "1"))
    write(sys.argv[2] == "sync", range(first, first + 4))
else:
    check()
