#!/usr/bin/env bash
# No file includes from a layer that it must not know, and the shared pipeline names no target.
# shellcheck source=../support/shell.sh
source "$(dirname "$0")/../support/shell.sh"

# Each may include itself and those before it.
subsystems=(format env storage wal buffer txn fsm vm heap index catalog table vacuum copy checkpoint recovery standby session sql server)
pipeline='faults/(model|sim|system)|fuzz/(case|search)'

# forbid DIRECTORY ALLOWED: prints the directory's includes that do not match.
forbid() {
  grep -rnE '^#include ("|<(engine|faults|oracle|fuzz|cli|tests)/)' "$1" | grep -vE "#include \"($2)/[a-z_/]+\.h\"" || true
}

breaches() (
  cd "$1"
  allowed=none
  for subsystem in "${subsystems[@]}"; do
    allowed+="|engine/$subsystem"
    forbid "engine/$subsystem" "$allowed"
  done
  find engine -mindepth 1 -type d | grep -vxE "$allowed" || true
  forbid faults/model faults/model
  forbid faults/sim 'faults/(model|sim)'
  forbid faults/system 'faults/(model|system)'
  forbid faults/process 'faults/(model|system|process)'
  forbid faults/in_place 'faults/(model|system|process|in_place)'
  forbid oracle 'oracle|faults/(model|sim)|engine/format'
  forbid include unplug
  forbid fuzz/case "$pipeline"
  forbid fuzz/search "$pipeline"
  forbid fuzz/report "$pipeline|fuzz/report"
  forbid fuzz/workload "$pipeline|fuzz/workload|oracle|engine"
  forbid fuzz/targets/engine "$pipeline|fuzz/(workload|targets/engine)|oracle|engine"
  forbid fuzz/targets/property "$pipeline|fuzz/(report|libfuzzer|targets/property)|unplug"
  forbid fuzz/targets/process "$pipeline|faults/process|fuzz/targets/process"
  forbid fuzz/targets/driver "$pipeline|faults/process|fuzz/targets/(process|driver)|oracle"
  forbid fuzz/targets/postgres "$pipeline|faults/process|fuzz/(workload|targets/(process|postgres))|oracle|engine"
  # Comments and READMEs may give a target as an example.
  grep -rniE --include='*.h' --include='*.cc' '^([^/]|/[^/])*(engine|postgres|standby|property|scenario|program_?(target|judge))' fuzz/{search,case,report} || true
  # The search must not be able to tell which planted bug is on.
  grep -rnE 'HasBug|Bug::k' faults oracle fuzz/{search,case,report,workload,targets} | grep -v 'Bug::kNone' || true
)

expect_equal '' "$(breaches "$root")"

mkdir tree
cp -r "$root"/{engine,faults,oracle,fuzz,include} tree
while read -r file line; do
  echo "$line" >>"tree/$file"
  expect 0 "^$file:" breaches tree
  cp "$root/$file" "tree/$file"
done <<'END'
oracle/replay.cc #include "engine/wal/wal.h"
engine/wal/wal.h #include "engine/buffer/pin.h"
engine/sql/query.h #include "faults/model/hash.h"
faults/model/journal.h #include "faults/system/descriptor.h"
include/unplug/check.h #include "fuzz/search/run.h"
fuzz/search/run.h #include "fuzz/targets/process/job.h"
fuzz/search/runner.cc if (name == "postgres") return;
fuzz/case/text.cc EngineTarget* target;
fuzz/report/json.cc bool is_program_target;
fuzz/targets/process/job.h #include "fuzz/targets/postgres/knobs.h"
fuzz/targets/postgres/knobs.h #include "fuzz/targets/engine/settings.h"
fuzz/search/runner.cc if (HasBug(bug)) return;
END
