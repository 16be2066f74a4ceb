# What the scripts of this bundle share. A judge's directory holds:
#   settings        where and as whom it runs, and the function `gist`
#   sound-state/    files that have had no crash
#   on-sound-state  a script that runs in a copy of those, and must succeed
#   on-crash-state  a script that runs in a copy of the crash state
#   wrong-output, wrong-errors  what that has printed, if it succeeded although the state is wrong
# shellcheck shell=bash disable=SC2154

cannot_tell() {
  echo "$1" >&2
  exit 3
}

# Ends the judge, and whatever it has left running.
end_judge() {
  [[ -z $judge_process ]] || kill -KILL -- "-$judge_process" 2>/dev/null
  judge_process=
  for process in /proc/[0-9]*; do
    [[ $(readlink "$process/cwd") != "$disk"* ]] || kill -KILL "${process#/proc/}"
  done 2>/dev/null
}

clean_up() {
  end_judge
  ! mountpoint -q "$work/mount" || umount "$work/mount"
  chmod -R u+rwX "$work"
  rm -rf "$work"
}

# Makes the directory $work for the judge that lies in $1.
prepare() {
  # shellcheck source=/dev/null
  source "$1/settings"
  # A program may have its own path in its files, so they lie where they were recorded, if they can.
  local below=${recorded_disk#*/unplug-*/}
  work=${recorded_disk%"/$below"}
  mkdir "$work" 2>/dev/null || work=$(mktemp -d) || exit 3
  disk=$work/$below
  judge_process=
  trap clean_up EXIT
  trap 'exit 3' INT TERM HUP
  { cp -a "$1" "$work/judge" && mkdir -p "$disk"; } || exit 3
  ln -s "$bundle/files" "$work/files"
  sed -i "s|@FILES@|$work/files|g" "$work"/judge/on-{crash,sound}-state
  export work
  for variable in "${disk_variables[@]}"; do export "${variable%%=*}=$disk${variable#*=}"; done
  # shellcheck source=/dev/null
  source "$bundle/files/settings"
}

# Runs the judge's script $1 in a copy of the state $2.
run_on() {
  local as_user=() status
  { chmod -R u+rwX "$disk" && rm -rf "$disk" "$work/turns" && cp -a "$2" "$disk" && chmod 700 "$disk"; } || exit 3
  if ((EUID == 0)) && [[ -n $user ]]; then
    chown -hR "$user:" "$work" || exit 3
    as_user=(setpriv --reuid "$user" --regid "$(id -g "$user")" --init-groups)
  fi
  env -C "$disk/$main_disk" timeout -s KILL "$seconds" "${as_user[@]}" bash "$work/judge/$1" \
    </dev/null >"$work/output" 2>"$work/errors" &
  judge_process=$!
  wait $judge_process 2>/dev/null
  status=$?
  end_judge
  return $status
}

print_output() {
  tail -n 20 "$work/errors" | cut -c 1-300
  head -n 20 "$work/output" | cut -c 1-300
}

# Judges the state in $1, and exits: 1 if the failure shows, 0 if not, and 3 if it cannot tell.
judge() {
  if ! run_on on-sound-state "$work/judge/sound-state"; then
    print_output >&2
    cannot_tell "The judge fails even on files that have had no crash. README.md says what it needs."
  fi
  run_on on-crash-state "$1"
  local status=$?
  print_output
  echo
  if ((status != 0)); then
    echo "The failure shows: the judge passes with no crash, and here ends with status $status."
    exit 1
  fi
  if [[ -e $work/judge/wrong-output ]] &&
    cmp -s <(gist "$work/output" "$work/errors") <(gist "$work"/judge/wrong-{output,errors}); then
    echo "The failure shows: this is the output that was found to be wrong."
    cat "$work/judge/what-is-wrong"
    exit 1
  fi
  echo "The recorded failure does not show."
  exit 0
}
