# shellcheck shell=bash
# shellcheck disable=SC2154  # shell.sh sets them
# Sourced after shell.sh by the tests of unplug exec, which works on the directory d.

umask 022
# shellcheck disable=SC2034  # used by the scripts that source this one
untouched='dir gone:gone old:old sub sub/inner:inner'

# Starts anew, with the files of $untouched.
fresh() {
  rm -rf d out ready pid mapped line
  mkdir -p d/dir d/sub
  echo old >d/old
  echo gone >d/gone
  echo inner >d/sub/inner
}

# listing [DIR]: each name below it, and each file's lines.
# shellcheck disable=SC2120  # most callers want d
listing() (
  cd "${1:-d}" || exit
  find . -mindepth 1 -printf '%P\n' | LC_ALL=C sort | while read -r name; do
    if [[ -f $name && ! -L $name ]]; then echo "$name:$(paste -sd, "$name")"; else echo "$name"; fi
  done | paste -sd' '
)

# start SCRIPT: for a suite. Starts a process that runs the script and then sleeps, as $victim.
start() {
  rm -f ready
  sh -c "$1; : >ready; exec sleep 600" &
  # shellcheck disable=SC2034
  victim=$!
  until [[ -e ready ]]; do sleep 0.01; done
}
export -f start
export unplug

# suite SCRIPT: bash runs it under unplug exec, where a power loss keeps nothing.
suite() {
  "$unplug" exec --dir d --out out --keep none -- bash -c "$1" 2>stderr || fail "$1: $(cat stderr)"
}
