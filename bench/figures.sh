# shellcheck shell=bash
# Sourced by the benchmarks.

# Of the numbers in a file.
median() {
  sort -g "$1" | awk '{ numbers[NR] = $1 } END { print numbers[int((NR + 1) / 2)] }'
}

ratio() {
  awk -v a="$1" -v b="$2" 'BEGIN { printf "%.2f", a / b }'
}

# seconds COMMAND...: how long it takes.
seconds() {
  local TIMEFORMAT=%R
  { time "$@" >/dev/null 2>&3; } 3>&2 2>&1
}
