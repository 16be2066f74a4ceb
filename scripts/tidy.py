#!/usr/bin/env python3
"""Runs clang-tidy on C++ sources, in the batches that the build compiles them in.

usage: tidy.py BUILD JOBS SOURCE...

A batch's sources are pasted into one file and not included, since some checks look only at the
main file.
"""

import json
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TIDY = ROOT / "build/tools/linters/bin/clang-tidy"


@dataclass
class Batch:
    sources: list[Path]
    flags: list[str]


def read_batch(entry: dict[str, str], wanted: set[Path]) -> Batch:
    """Returns those of the wanted sources that an entry of compile_commands.json compiles."""
    unit = Path(entry["file"])
    sources = [unit]
    if unit.parent.name == "Unity":
        sources = [Path(name) for name in re.findall(r'#include "(.*)"', unit.read_text())]
    words = shlex.split(entry["command"])
    flags = words[1 : words.index("-o")] + ["-iquote", str(sources[0].parent)]
    return Batch([path.resolve() for path in sources if path.resolve() in wanted], flags)


def check(batch: Batch) -> str:
    """Returns the complaints."""
    texts = [source.read_text() for source in batch.sources]
    with tempfile.NamedTemporaryFile("w", suffix=".cc") as unit:
        unit.write("".join(texts))
        unit.flush()
        command = [str(TIDY), "--quiet", f"--config-file={ROOT}/.clang-tidy", unit.name, "--"]
        # The compilers that build the code give the warnings, and the system gives the headers.
        flags = batch.flags + ["-w", "-fno-caret-diagnostics", "--sysroot=/"]
        flags.append("--gcc-toolchain=/usr")
        result = subprocess.run(command + flags, capture_output=True, text=True, check=False)

    def true_place(match: re.Match[str]) -> str:
        line = int(match[1])
        for source, text in zip(batch.sources, texts):
            if line <= text.count("\n"):
                break
            line -= text.count("\n")
        return f"{source}:{line}"

    if result.returncode == 0:
        return ""
    complaints = result.stdout + result.stderr or f"clang-tidy has died on {batch.sources[0]}\n"
    return re.sub(re.escape(unit.name) + r":(\d+)", true_place, complaints)


def main() -> int:
    database = json.loads((Path(sys.argv[1]) / "compile_commands.json").read_text())
    wanted = {Path(name).resolve() for name in sys.argv[3:]}
    batches = [batch for entry in database if (batch := read_batch(entry, wanted)).sources]
    for path in wanted.difference(*(batch.sources for batch in batches)):
        sys.exit(f"no CMake target has {path}")
    failed = False
    with ThreadPoolExecutor(int(sys.argv[2])) as pool:
        for complaints in pool.map(check, batches):
            print(complaints, end="", flush=True)
            failed = failed or bool(complaints)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
