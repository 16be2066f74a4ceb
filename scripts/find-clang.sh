#!/usr/bin/env bash
# Prints the path of the clang++ to build with. With --versions, prints those that will do, best first.
set -euo pipefail

versions=(19 20 21 22 18)
if [[ ${1:-} == --versions ]]; then
  echo "${versions[*]}"
  exit
fi
for name in "${versions[@]/#/clang++-}" clang++; do
  program=$(command -v "$name") || continue
  if (($("$program" -dumpversion | cut -d . -f 1) >= 18)); then
    echo "$program"
    exit
  fi
done
echo "unplug needs clang 18 or later; scripts/setup.sh build installs it" >&2
exit 3
