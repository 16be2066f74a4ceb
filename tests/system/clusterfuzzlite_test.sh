#!/usr/bin/env bash
# The ClusterFuzzLite build script, given its variables, builds fuzzers that work.
# shellcheck source=../support/shell.sh
source "$(dirname "$0")/../support/shell.sh"

mkdir out
(cd "$root" && CXX=$(scripts/find-clang.sh) LIB_FUZZING_ENGINE=-fsanitize=fuzzer OUT=$scratch/out CMAKE_CXX_COMPILER_LAUNCHER=ccache \
  CXXFLAGS='-O0 -fsanitize=address,fuzzer-no-link -stdlib=libc++ -fno-sanitize-coverage=stack-depth,trace-cmp' \
  .clusterfuzzlite/build.sh) >log 2>&1 || fail "$(tail -n 30 log)"

mv out moved
expect 0 "libfmt.* => $scratch/moved/lib/" ldd moved/engine_fuzzer
for seeds in "$root"/corpus/seeds/*; do
  fuzzer=$scratch/moved/$(basename "$seeds")_fuzzer
  expect 0 '^[0-9a-f]{40}$' cmake -E tar tf "${fuzzer}_seed_corpus.zip"
  expect 0 'Loaded 1 modules' "$fuzzer" -runs=5 -seed=1 -max_len=65536
done
expect 77 '^wal-rule' env UNPLUG_BUG=page-before-wal moved/engine_fuzzer -runs=200 -seed=1 -max_len=65536
