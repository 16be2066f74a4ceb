"""RocksDB, through its C interface."""
import json
import os
import shutil
import sys
from ctypes import CDLL, byref, c_char_p, c_size_t, c_void_p, string_at
from typing import Any

library = CDLL("librocksdb.so")


def call(name: str, *arguments: Any) -> c_void_p:
    function = library["rocksdb_" + name]
    function.restype = c_void_p
    return c_void_p(function(*arguments))


def checked(name: str, *arguments: Any) -> c_void_p:
    error = c_char_p()
    result = call(name, *arguments, byref(error))
    if error.value:
        raise OSError(error.value.decode(errors="replace"))
    return result


def sized(text: str) -> tuple[bytes, c_size_t]:
    return text.encode(), c_size_t(len(text))


def current(iterator: c_void_p, part: str) -> str:
    size = c_size_t()
    return string_at(call("iter_" + part, iterator, byref(size)), size.value).decode()


def write(changes: dict[str, str | None]) -> None:
    batch = call("writebatch_create")
    for key, value in changes.items():
        if value is None:
            call("writebatch_delete", batch, *sized(key))
        else:
            call("writebatch_put", batch, *sized(key), *sized(value))
    checked("write", db, write_options, batch)
    call("writebatch_destroy", batch)


def read() -> dict[str, str]:
    rows = {}
    iterator = call("create_iterator", db, call("readoptions_create"))
    call("iter_seek_to_first", iterator)
    while library.rocksdb_iter_valid(iterator) & 0xFF:
        rows[current(iterator, "key")] = current(iterator, "value")
        call("iter_next", iterator)
    checked("iter_get_error", iterator)
    call("iter_destroy", iterator)
    return rows


def perform(action: str) -> None:
    if action == "flush":
        checked("flush", db, call("flushoptions_create"))
    elif action == "compact":
        call("compact_range", db, None, c_size_t(0), None, c_size_t(0))
    else:
        shutil.rmtree("copy", ignore_errors=True)
        checkpoint = checked("checkpoint_object_create", db)
        checked("checkpoint_create", checkpoint, b"copy", c_size_t(0))
        call("checkpoint_object_destroy", checkpoint)


options = call("options_create")
settings = "create_if_missing=true;" + ";".join(
    os.environ["UNPLUG_KNOB_" + knob] for knob in ("MEMTABLE", "LOG", "TABLES", "MANIFEST"))
checked("get_options_from_string", call("options_create"), settings.encode(), options)
write_options = call("writeoptions_create")
call("writeoptions_set_sync", write_options, os.environ["UNPLUG_KNOB_SYNC"] == "true")
db = checked("open", options, b".")
print('{"ok": true}', flush=True)
for line in sys.stdin:
    request = json.loads(line)
    answer = {"id": request["id"], "ok": True}
    if request["op"] == "write":
        write(request["changes"])
    elif request["op"] == "read":
        answer["rows"] = read()
    else:
        perform(request["name"])
    print(json.dumps(answer), flush=True)
call("close", db)
