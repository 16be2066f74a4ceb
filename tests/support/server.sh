# shellcheck shell=bash
# Sourced after shell.sh, by the tests of unplug engine serve.
# shellcheck disable=SC2154  # set by shell.sh

clients=$system_postgres/bin
[[ -x $clients/psql && -x $clients/pgbench ]] || skip "PostgreSQL is missing; run scripts/setup.sh test"
unset "${!PG@}"
export PGCLIENTENCODING=UTF8
declare -A pids ports

kill_servers() {
  for pid in "${pids[@]}"; do kill -KILL "$pid" 2>/dev/null || true; done
  wait
}
cleanups+=(kill_servers)

has_started() {
  grep -q '^ready: ' "$1.log" || { ! kill -0 "${pids[$1]}" 2>/dev/null && fail "$(cat "$1.log")"; }
}

# serve DIR [FLAG]...: on a free port, or the one that it had before.
serve() {
  : >"$1.log"
  "$unplug" engine serve "$1" --port "${ports[$1]:-0}" "${@:2}" 2>>"$1.log" &
  pids[$1]=$!
  await has_started "$1"
  ports[$1]=$(sed -n 's/^ready: .* -p //p' "$1.log")
}

# ended DIR STATUS: waits for its server to exit so.
ended() {
  local status=0
  wait "${pids[$1]}" || status=$?
  unset "pids[$1]"
  ((status == $2)) || fail "the server of $1 exited with $status: $(cat "$1.log")"
}

stop() {
  kill -TERM "${pids[$1]}"
  ended "$1" 0
}

# ask DIR [PSQL FLAG]...
ask() {
  "$clients/psql" -XAtq -v ON_ERROR_STOP=1 -v VERBOSITY=verbose -h 127.0.0.1 -p "${ports[$1]}" "${@:2}"
}

# answers DIR QUERY ROWS
answers() {
  [[ $(ask "$1" -c "$2" 2>/dev/null) == "$3" ]]
}

# load DIR [PGBENCH FLAG]...
load() {
  "$clients/pgbench" -n -h 127.0.0.1 -p "${ports[$1]}" "${@:2}"
}
