#!/usr/bin/env bash
# A project outside the checkout builds and runs the tutorial with both compilers: on an installed
# tree that has been moved, and through FetchContent.
# shellcheck source=../support/shell.sh
source "$(dirname "$0")/../support/shell.sh"

unset "${!UNPLUG_@}"
DESTDIR=$scratch/staged cmake --install "$root/build/release" --prefix /opt/unplug >/dev/null
mv staged/opt/unplug prefix

mkdir upstream
cp -r "$root"/{CMakeLists.txt,cmake,engine,faults,fuzz,include,oracle} upstream
git -C upstream init -q -b main
git -C upstream add .
git -C upstream -c user.name=test -c user.email=test@localhost commit -qm 'A copy'

# follow COMPILER CMAKE-FLAG: finds the bug, repeats it both ways, and fixes it as the tutorial does.
follow() {
  rm -rf project
  cp -r "$root/examples/log_store" project
  cd project
  cmake -B build -G Ninja -DCMAKE_CXX_COMPILER="$1" -DCMAKE_CXX_FLAGS='-O0 -Wall -Wextra -Werror' \
    -DCMAKE_EXPORT_COMPILE_COMMANDS=ON "$2" >log 2>&1 || fail "$(cat log)"
  cmake --build build >log || fail "$(cat log)"
  expect 1 'has lost its value' env UNPLUG_SEED=1 build/log_store_test
  local repeat replay
  repeat=$(sed -n 's/^  repeat with: //p' "$scratch/stdout")
  replay=$(sed -n 's/^  replay with: //p' "$scratch/stdout")
  expect 1 'rename log.new to log' sh -c "$repeat"
  expect 1 'rename log.new to log' sh -c "$replay"
  expect 1 'fix: fsync log.new before rename' env UNPLUG_SUGGEST=1 sh -c "$replay"
  grep -q 'verified: with it' "$scratch/stdout" || fail "the fix is not verified: $(cat "$scratch/stdout")"
  expect 2 "a property's case" "$release" replay unplug-out/cases/*.case
  if [[ $1 == clang++* ]]; then
    expect 77 '^check-failed' build/log_store_fuzzer -seed=1 -runs=2000
    expect 1 'replay with: UNPLUG_CASE=unplug-out' env UNPLUG_CASE="$(echo crash-*)" build/log_store_test
  fi

  sh -ec "$(grep '^sed -i' "$root/docs/guides/cpp.md")"
  cmake --build build >log || fail "$(cat log)"
  expect 0 'Nothing found' sh -c "$replay"
  expect 0 'Nothing found in [0-9,]+ crash states of 200 runs' env UNPLUG_SEED=1 build/log_store_test
  [[ $1 != clang++* ]] || expect 0 'Done 100 runs' build/log_store_fuzzer -seed=1 -runs=100

  # It gets none of our flags, and nothing of ours is built but the library.
  jq -r '.[] | select(.file | endswith("log_store_test.cc")).command' build/compile_commands.json >user_flags
  ! grep -E -- '-Wshadow|-O1|-fmacro|-fsanitize' user_flags || fail "our flags reach the user's code"
  expect_equal '' "$(find build -name '*.o' | grep -E 'engine|oracle|/cli/|_target\.dir|process|adapters' || true)"
  cd ..
}

for compiler in g++ "$(basename "$("$root/scripts/find-clang.sh")")"; do
  follow "$compiler" -DCMAKE_PREFIX_PATH="$scratch/prefix"
  follow "$compiler" -DUNPLUG_GIT="file://$scratch/upstream"
done

# Each header compiles alone, with nothing of the checkout in reach.
find prefix/include -name '*.h' -printf '%P\n' >headers
(($(wc -l <headers) == 9)) || fail "the public headers are not the nine"
# shellcheck disable=SC2016  # for the inner shell
xargs -P "$(nproc)" -n 1 sh -c 'echo "#include <$0>" | g++ -std=c++20 -Wall -Wextra -Werror -I prefix/include -fsyntax-only -x c++ -' <headers

# The optional components link, through CMake and through pkg-config.
mkdir parts
cat >parts/CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.25)
project(parts LANGUAGES CXX)
find_package(unplug 0.1 REQUIRED COMPONENTS threads sqlite leveldb)
add_executable(parts parts.cc)
target_link_libraries(parts PRIVATE unplug::sqlite unplug::leveldb)
END
cat >parts/parts.cc <<'END'
#include <unplug/leveldb.h>
#include <unplug/property.h>
#include <unplug/sqlite.h>

#include <thread>

int main() {
  const auto run = [](int) { std::jthread([] { unplug::LevelDbEnv()->CreateDir("d"); }); };
  const auto recover = [](const unplug::History<int>&) { unplug::SimulateSqlite(); };
  std::cout << unplug::Check({rc::gen::just(0), run, recover, {.runs = 5}}).report;
}
END
cmake -S parts -B parts/build -G Ninja -DCMAKE_PREFIX_PATH="$scratch/prefix" >log 2>&1 || fail "$(cat log)"
cmake --build parts/build >log || fail "$(cat log)"
expect 0 '^Nothing found' parts/build/parts
read -ra flags < <(PKG_CONFIG_PATH=$scratch/prefix/lib/pkgconfig pkg-config --libs unplug-sqlite unplug-leveldb)
g++ parts/build/CMakeFiles/parts.dir/parts.cc.o "${flags[@]}" -o linked
expect 0 '^Nothing found' ./linked
