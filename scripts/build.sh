#!/usr/bin/env bash
# Configures a CMake preset if need be, and builds it: build.sh PRESET JOBS [TARGET...]
set -euo pipefail
cd "$(dirname "$0")/.."

preset=$1
if [[ ! -f build/$preset/build.ninja || CMakePresets.json -nt build/$preset/build.ninja ]]; then
  cmake --preset "$preset" --log-level=WARNING >/dev/null
  touch "build/$preset/build.ninja"
fi
cmake --build --preset "$preset" --parallel "$2" ${3:+--target "${@:3}"}
