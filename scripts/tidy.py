#!/usr/bin/env python3
"""Runs clang-tidy on C++ sources, several to a translation unit: tidy.py BUILD JOBS SOURCE...

Most of its time goes into the standard headers, which a batch reads only once. Files share a batch
if they have the same flags and use none of each other's private names. A batch that does not
compile all the same is checked file by file.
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

MOST_IN_BATCH = 12
ROOT = Path(__file__).resolve().parent.parent
PRIVATE_PART = re.compile(r"^namespace \{$(.*?)^\}  // namespace$", re.M | re.S)
DECLARED = re.compile(
    r"^(?:(?:class|struct|enum class|enum|using) (\w+) |\w[^(=\n]*?\b(\w+)(?:\(| =|\{|;))", re.M
)


@dataclass
class Source:
    path: Path
    flags: list[str]
    text: str
    private: set[str]
    # Without members' names, which cannot clash.
    words: set[str]
    stands_alone: bool

    def fits(self, batch: list["Source"]) -> bool:
        return len(batch) < MOST_IN_BATCH and not any(
            self.stands_alone
            or other.stands_alone
            or other.flags != self.flags
            or other.private & self.words
            or other.words & self.private
            for other in batch
        )


def read(path: Path, command: str) -> Source:
    words = shlex.split(command)
    flags = words[1 : words.index("-o")]
    if path.is_relative_to(ROOT / "examples"):
        flags += ["-iquote", str(path.parent)]
    text = path.read_text()
    code = re.sub(r'//.*|"(?:\\.|[^"\n])*"|#include.*', "", text)
    private = {
        declaration[1] or declaration[2]
        for part in PRIVATE_PART.findall(text)
        for declaration in DECLARED.finditer(part)
        if not re.match(r"using \w*::", declaration[0])
    }
    alone = bool(re.search(r'^(int main|extern "C"|BENCHMARK_MAIN|UNPLUG_FUZZ|#undef)', text, re.M))
    return Source(path, flags, text, private, set(re.findall(r"(?<![\w.>])\w+", code)), alone)


def check(batch: list[Source]) -> str:
    """Returns the complaints."""
    with tempfile.NamedTemporaryFile("w", suffix=".cc") as unit:
        unit.write("".join(source.text for source in batch))
        unit.flush()
        command = ["clang-tidy-19", "--quiet", f"--config-file={ROOT}/.clang-tidy", unit.name, "--"]
        flags = batch[0].flags + ["-fno-caret-diagnostics"]
        result = subprocess.run(command + flags, capture_output=True, text=True, check=False)
    if len(batch) > 1 and "[clang-diagnostic-" in result.stdout:
        return "".join(check([source]) for source in batch)

    def true_place(match: re.Match[str]) -> str:
        line = int(match[1])
        for source in batch:
            if line <= source.text.count("\n"):
                break
            line -= source.text.count("\n")
        return f"{source.path}:{line}"

    if result.returncode == 0:
        return ""
    complaints = result.stdout + result.stderr or f"clang-tidy has died on {batch[0].path}\n"
    return re.sub(re.escape(unit.name) + r":(\d+)", true_place, complaints)


def main() -> int:
    database = json.loads((Path(sys.argv[1]) / "compile_commands.json").read_text())
    commands = {Path(entry["file"]).resolve(): entry["command"] for entry in database}
    batches: list[list[Source]] = []
    for path in (Path(name).resolve() for name in sys.argv[3:]):
        if path not in commands:
            sys.exit(f"no CMake target has {path}")
        source = read(path, commands[path])
        # Only among the latest, whose folders and so whose headers are most like its own.
        batch = next((batch for batch in batches[-4:] if source.fits(batch)), None)
        if batch is None:
            batches.append([source])
        else:
            batch.append(source)
    failed = False
    with ThreadPoolExecutor(int(sys.argv[2])) as pool:
        for complaints in pool.map(check, batches):
            print(complaints, end="", flush=True)
            failed = failed or bool(complaints)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
