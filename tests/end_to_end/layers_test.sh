#!/usr/bin/env bash
# No file includes from a layer that it must not know.
# shellcheck source=../support/shell.sh
source "$(dirname "$0")/../support/shell.sh"

# Each may include itself and those before it.
subsystems=(format env storage wal buffer txn fsm vm heap index catalog table vacuum copy checkpoint recovery standby session sql server)

# forbid FOLDER ALLOWED: prints the folder's includes that do not match.
forbid() {
  grep -rnE '^#include ("|<(engine|faults|oracle|fuzz|tests)/)' "$1" | grep -vE "#include \"($2)/[a-z_/]+\.h\"" || true
}

forbidden_includes() (
  cd "$1"
  allowed=none
  for subsystem in "${subsystems[@]}"; do
    allowed+="|engine/$subsystem"
    forbid "engine/$subsystem" "$allowed"
  done
  find engine -mindepth 1 -type d | grep -vxE "$allowed" || true
  forbid faults faults
  forbid oracle 'oracle|faults|engine/format'
  forbid fuzz/core 'fuzz/core|faults'
  forbid unplug 'unplug|fuzz/core|faults'
  forbid fuzz/library 'fuzz/library|unplug|fuzz/core|faults'
  forbid fuzz/adapters 'fuzz/adapters|fuzz/library|unplug'
  forbid fuzz/targets 'fuzz/targets|unplug|fuzz/core|oracle|faults|engine'
  # The engine's target gets no more of the framework than a user's.
  grep -rnE '^#include "(faults|fuzz/core)/' oracle fuzz/targets/engine fuzz/targets/libfuzzer/engine_fuzzer.cc |
    grep -vFf "$scratch/installed" || true
  # The search must not be able to tell which exhibit is on.
  grep -rnE 'HasBug|Bug::k' faults oracle fuzz/core fuzz/targets | grep -v 'Bug::kNone' || true
)

find "$(dirname "$unplug")/../include/unplug" -mindepth 2 -name '*.h' -printf '"%P"\n' >installed
expect_equal '' "$(forbidden_includes "$root")"

for breach in 'oracle/replay.cc engine/wal/wal.h' 'engine/wal/wal.h engine/buffer/pin.h' \
  'faults/disk.h engine/format/ids.h' 'fuzz/core/run.h oracle/model.h' 'engine/sql/query.h faults/hash.h' \
  'fuzz/targets/engine/client.cc fuzz/core/runner.h'; do
  rm -rf tree
  mkdir tree
  cp -r "$root"/{engine,faults,oracle,fuzz,unplug} tree
  echo "#include \"${breach#* }\"" >>"tree/${breach% *}"
  expect 0 "^${breach% *}:" forbidden_includes tree
done
