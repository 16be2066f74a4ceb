#!/usr/bin/env bash
# Builds each libFuzzer target into $OUT with $CXX, $CXXFLAGS and $LIB_FUZZING_ENGINE. Run it from the
# top of the checkout. There is no C source, so $CC is only passed on.
set -euo pipefail

build=$(mktemp -d "${WORK:-${TMPDIR:-/tmp}}/unplug-XXXXXX")
trap 'rm -rf "$build"' EXIT

# The packaged C++ libraries are built for libstdc++. The fuzzers run where those are not installed,
# so each library is copied beside them.
# shellcheck disable=SC2016  # $ORIGIN is for the loader
cmake -S . -B "$build" -G Ninja --no-warn-unused-cli --log-level=WARNING \
  -DCMAKE_C_COMPILER="${CC:-cc}" -DCMAKE_CXX_COMPILER="${CXX:?}" -DCMAKE_CXX_FLAGS="${CXXFLAGS:?} -stdlib=libstdc++" \
  -DCMAKE_EXE_LINKER_FLAGS='-Wl,--disable-new-dtags' -DCMAKE_BUILD_RPATH='$ORIGIN/lib' \
  -DUNPLUG_FUZZING_ENGINE="${LIB_FUZZING_ENGINE:?}" -DUNPLUG_TESTS=OFF
cmake --build "$build" --parallel "$(nproc)" --target fuzzers

mkdir -p "${OUT:?}/lib"
OUT=$(realpath "$OUT")
for fuzzer in "$build"/bin/*_fuzzer; do
  name=$(basename "$fuzzer")
  cp "$fuzzer" "$OUT"
  ldd "$fuzzer" | awk '$3 ~ /^\// && $1 !~ /^lib(c|m|dl|rt|resolv|pthread|gcc_s)\.so/ { print $3 }' | xargs cp -L -t "$OUT/lib"
  (cd "corpus/seeds/${name%_fuzzer}" && cmake -E tar cf "$OUT/${name}_seed_corpus.zip" --format=zip -- *)
done
printf '[libfuzzer]\nmax_len = 65536\n' >"$OUT/engine_fuzzer.options"
