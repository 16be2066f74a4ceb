# shellcheck shell=bash
# Sourced after shell.sh by the tests of unplug run's verdicts.
# shellcheck disable=SC2034,SC2154
faulty=$helpers/faulty_programs
old=(--setup 'echo old > f')

# run STATUS PATTERN FLAG...: the closing sentence or another line matches.
run() {
  local usual=()
  [[ $* == *--seed* ]] || usual+=(--seed 1)
  [[ $* == *--max-states* ]] || usual+=(--max-states 300)
  expect "$1" "$2" "$unplug" run "${usual[@]}" "${@:3}"
}

# holds FILTER: of the last summary.
holds() {
  jq -e "$1" unplug-out/summary.json >/dev/null || fail "not $1: $(cat unplug-out/summary.json)"
}
