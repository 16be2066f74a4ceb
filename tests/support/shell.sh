# shellcheck shell=bash
# Sourced by each test script, which gets the program under test and its release build, and
# the directory of the test programs.
set -euo pipefail

unplug=$(realpath "$1")
# shellcheck disable=SC2034  # used by the scripts that source this one
release=$(realpath -m "${2:-$1}")
# shellcheck disable=SC2034
helpers=$(realpath -m "${3:-$(dirname "$1")}")
# shellcheck disable=SC2034
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
# The oldest PostgreSQL that Debian has installed.
# shellcheck disable=SC2034
system_postgres=$(printf '%s\n' /usr/lib/postgresql/*/bin/postgres | sed -n '1s|/bin/postgres$||p')
scratch=$(mktemp -d)
cleanups=()
unset GITHUB_STEP_SUMMARY
# CTest leaves its log open. Recorded programs would inherit it, and CRIU restores no file that has grown.
exec 3>&- 4>&-

clean_up() {
  cd /
  for cleanup in "${cleanups[@]}"; do "$cleanup" || true; done
  rm -rf "$scratch"
}
trap clean_up EXIT
trap 'exit 130' INT TERM
cd "$scratch"

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

skip() {
  [[ -z ${CI:-} ]] || fail "no test may skip in CI: $*"
  echo "skipped: $*"
  exit 77
}

# expect STATUS PATTERN COMMAND...: the command exits so, and prints a line that matches.
expect() {
  local wanted=$1 pattern=$2 status=0
  "${@:3}" >"$scratch/stdout" 2>"$scratch/stderr" || status=$?
  if ((status != wanted)) || ! grep -qE -- "$pattern" "$scratch/stdout" "$scratch/stderr"; then
    cat "$scratch/stdout" "$scratch/stderr" >&2
    fail "${*:3}: wanted status $wanted and /$pattern/, got status $status"
  fi
}

expect_equal() {
  [[ $1 == "$2" ]] || fail "wanted \"$1\", got \"$2\""
}

# Waits until the command succeeds. The limit only keeps a broken test from running for ever.
await() {
  local end=$((SECONDS + 300))
  until "$@"; do
    ((SECONDS < end)) || fail "still waiting for: $*"
    sleep 0.02
  done
}

sql() {
  "$unplug" engine sql "$@"
}

# The names, times and bytes of all that is under a directory.
fingerprint() {
  (cd "$1" && find . -printf '%p %T@\n' | sort && find . -type f -exec cksum {} + | sort) | cksum
}
