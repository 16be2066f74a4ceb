#!/usr/bin/env python3
"""Drops safeguards of the engine one at a time, and says which of them a campaign misses.

The checkout is never changed: each mutant is one file, compiled in a scratch directory and linked
ahead of the release build's own.
"""

import argparse
import json
import random
import shlex
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from mutation_sites import Site, all_sites

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build" / "release"


def with_output(command: str, output: Path) -> list[str]:
    words = shlex.split(command)
    words[words.index("-o") + 1] = str(output)
    return words


def build_mutant(site: Site, scratch: Path) -> Path:
    source = scratch / site.path.name
    source.write_text(site.mutate((ROOT / site.path).read_text()))
    # The mutant takes the place of its whole batch, into which the original may have been inlined.
    original = f'"{ROOT / site.path}"'
    entries = json.loads((BUILD / "compile_commands.json").read_text())
    entry = next(one for one in entries if original in Path(one["file"]).read_text())
    batch = scratch / "batch.cc"
    batch.write_text(Path(entry["file"]).read_text().replace(original, f'"{source}"'))
    compiled = scratch / "mutant.o"
    command = with_output(entry["command"], compiled)
    words = [str(batch) if word == entry["file"] else word for word in command]
    subprocess.run([*words, "-w", f"-fmacro-prefix-map={scratch}={site.path.parent}"], check=True)

    steps = subprocess.check_output(["ninja", "-t", "commands", "unplug"], cwd=BUILD, text=True)
    program = scratch / "unplug"
    words = with_output(steps.splitlines()[-1], program)
    link = [word for word in words if word not in (":", "&&")]
    # The mutant takes the place of a part of the engine, which must not be linked whole.
    link = [word for word in link if not word.endswith("/libunplug_engine.a,--pop-state")]
    subprocess.run([link[0], str(compiled), *link[1:]], cwd=BUILD, check=True)
    return program


def hunt(site: Site, flags: list[str]) -> str | None:
    """What the campaign found, if anything."""
    with tempfile.TemporaryDirectory(prefix="unplug-") as directory:
        program = build_mutant(site, Path(directory))
        campaign = subprocess.run(
            [str(program), "fuzz", "--no-shrink", "--json", "--out", directory, *flags],
            capture_output=True,
            text=True,
        )
    if campaign.returncode not in (0, 1):
        raise RuntimeError(f"the campaign gave no verdict: {campaign.stderr}")
    summary = json.loads(campaign.stdout)
    if not summary["findings"]:
        return None
    return f"{summary['findings'][0]['kind']} in {summary['seconds']:.1f} s"


def describe(site: Site) -> str:
    return f"{site.kind:<11}{site.path}:{site.line}  {site.code}"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--list", action="store_true", help="only list the sites")
    parser.add_argument("--seed", default="1", help="of the sites' order, and of the campaigns")
    parser.add_argument("--skip", type=int, default=0, help="leave out the first so many sites")
    parser.add_argument("--count", type=int, default=30, help="sites to draw (default: 30)")
    parser.add_argument("--time", default="60s", help="for each campaign (default: 60s)")
    parser.add_argument("--jobs", help="for each campaign (default: the usable cores)")
    parser.add_argument("places", nargs="*", metavar="FILE[:LINE]", help="in place of a sample")
    return parser.parse_args()


def choose(arguments: argparse.Namespace) -> list[Site]:
    sites = all_sites(ROOT)
    if arguments.places:
        return [s for s in sites if {str(s.path), f"{s.path}:{s.line}"} & set(arguments.places)]
    if arguments.list:
        return sites
    random.Random(arguments.seed).shuffle(sites)
    return sites[arguments.skip : arguments.skip + arguments.count]


def main() -> int:
    arguments = parse_arguments()
    sites = choose(arguments)
    if not sites:
        print("no site is chosen; --list shows them all", file=sys.stderr)
        return 2
    if arguments.list:
        print("\n".join(map(describe, sites)))
        return 0
    if not (BUILD / "bin" / "unplug").exists():
        raise RuntimeError("there is no release build; run make")
    flags = ["--time", arguments.time, "--seed", arguments.seed]
    flags += ["--jobs", arguments.jobs] if arguments.jobs else []
    caught = 0
    for site in sites:
        found = hunt(site, flags)
        caught += found is not None
        print(f"{found or 'SURVIVED':<28}{describe(site)}", flush=True)
    print(f"{caught} of {len(sites)} mutants were caught")
    return 0 if caught == len(sites) else 1


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
    except (RuntimeError, subprocess.CalledProcessError) as error:
        print(f"mutate.py: {error}", file=sys.stderr)
        sys.exit(3)
