# shellcheck shell=bash
# Sourced by the benchmarks: their inputs, and their arithmetic.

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

# text_rows COUNT: each is 100 bytes with its line end.
text_rows() {
  awk -v count="$1" 'BEGIN { for (i = 1; i <= count; i++) printf "%099d\n", i }'
}

integer_rows() {
  awk -v count="$1" 'BEGIN { for (i = 1; i <= count; i++) printf "%d\t%d\t%d\n", i, i * 7919 % 1000003, i % 1000 }'
}
