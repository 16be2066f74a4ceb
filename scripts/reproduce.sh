#!/usr/bin/env bash
# From a red GitHub Actions run to its failures on this machine: reproduce.sh RUN_ID [REPLAY_FLAG...]
# Needs gh, and the run's commit checked out. With --advertise first, prints this command as Markdown.
set -euo pipefail
cd "$(dirname "$0")/.."

if [[ ${1:-} == --advertise ]]; then
  printf '\nTo see it on your machine:\n\n    git fetch origin %s && git checkout FETCH_HEAD && scripts/reproduce.sh %s\n' "$GITHUB_SHA" "$2"
  exit 0
fi
[[ ${1:-} =~ ^[0-9]+$ ]] || { echo "usage: $0 RUN_ID [REPLAY_FLAG...]" >&2 && exit 2; }
command -v gh >/dev/null || { echo "This needs gh, GitHub's command line." >&2 && exit 3; }

directory=${UNPLUG_DOWNLOADS:-unplug-out}/run-$1
[[ -d $directory ]] || gh run download "$1" --name unplug-out --dir "$directory" || exit 3
mapfile -d '' cases < <(find "$directory" -name '*.case' -print0 | sort -z)
((${#cases[@]} > 0)) || { echo "That run has no case; its reports are in $directory." >&2 && exit 3; }

build=release
if grep -q '^finding sanitizer ' "${cases[@]}"; then build=asan; fi
make --no-print-directory "$build" >&2
exec "build/$build/bin/unplug" replay "${cases[@]}" "${@:2}"
