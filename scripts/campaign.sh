#!/usr/bin/env bash
# Runs the shards of one campaign on several hosts, with GNU Parallel over SSH, and merges them here.
set -euo pipefail

usage() {
  cat <<END
usage: $0 --hosts FILE [--shards N] [--seed S] [--out DIR] [--remote PROGRAM] [-- FUZZ_FLAG...]

  --hosts FILE      a host on each line, as GNU Parallel's --sshloginfile takes them:
                    me@one.example, or ssh -p 2222 two.example, or : for this machine
  --shards N        default: the number of hosts; with more, a lost host costs less
  --seed S          default: a fresh one
  --out DIR         for the merged report (default: unplug-out)
  --remote PROGRAM  unplug on the hosts (default: unplug, from their PATH)

UNPLUG names the program that merges (default: this checkout's, or else unplug). A shard whose host
fails is run again on another. The exit code is that of unplug report.

Example:
  $0 --hosts hosts.txt --shards 8 -- --time 10m --keep-going
END
}

stop() {
  echo "campaign.sh: $2" >&2
  exit "$1"
}

hosts='' shards='' out=unplug-out remote=unplug
seed=0x$(od -An -N8 -tx8 /dev/urandom | tr -d ' ')
while (($# > 0)) && [[ $1 != -- ]]; do
  [[ $1 != --help ]] || { usage && exit 0; }
  [[ -n ${2:-} ]] || stop 2 "$1 needs a value; see --help"
  case $1 in
    --hosts) hosts=$2 ;;
    --shards) shards=$2 ;;
    --seed) seed=$2 ;;
    --out) out=$2 ;;
    --remote) remote=$2 ;;
    *) stop 2 "$1 is no flag of this script; those of unplug fuzz go after --" ;;
  esac
  shift 2
done
flags=("${@:2}")
[[ -n $hosts ]] || stop 2 "--hosts is required; see --help"
[[ -r $hosts && ! -d $hosts ]] || stop 2 "cannot read $hosts"

own=$(dirname "$0")/../build/release/bin/unplug
[[ -x $own ]] || own=unplug
unplug=${UNPLUG:-$own}
command -v "$unplug" >/dev/null || stop 3 "there is no $unplug here; run make"
command -v parallel >/dev/null || stop 3 "GNU Parallel is missing; install the package parallel"

{ mkdir -p -- "$out" && [[ -w $out ]]; } || stop 2 "cannot write to $out"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
trap 'exit 130' INT TERM HUP

sed -E '1s/^\xef\xbb\xbf//; s/^\s+|\s+$//g; /^(#|$)/d' "$hosts" >"$scratch/hosts"
host_count=$(grep -c '' "$scratch/hosts") || stop 2 "$hosts names no host"
shards=${shards:-$host_count}
[[ $shards =~ ^[1-9][0-9]{0,3}$ ]] || stop 2 "--shards takes a number from 1 to 9999, and not \"$shards\""

# What a host runs. Its standard output is the shard's directory, and a finding is no failure.
shard_script() {
  cat <<'END'
directory=$(mktemp -d) || exit
trap 'rm -rf "$directory"' EXIT
trap 'exit 130' HUP INT TERM PIPE
END
  printf '%q ' "$remote" fuzz "${flags[@]}" "--seed=$seed"
  cat <<'END'
--shard "$1" --out "$directory" >/dev/null 2>"$directory/log"
status=$?
grep -qs '"interrupted": false' "$directory/summary.json" || { tail -n 3 "$directory/log" >&2; exit $((status > 0 ? status : 3)); }
tar -czf - -C "$directory" .
END
}
# In base 64, no shell on the way and none of GNU Parallel's replacement strings can touch a flag.
command="bash -c \"\$(echo $(shard_script | base64 -w 0) | base64 -d)\" shard {}/$shards"

echo "seed $seed: $shards shards on $host_count hosts" >&2
# A host that has gone silent counts as lost after a minute.
export PARALLEL_SSH=${PARALLEL_SSH:-ssh -o BatchMode=yes -o ConnectTimeout=30 -o ServerAliveInterval=15 -o ServerAliveCountMax=4}
PARALLEL_HOME=$scratch parallel --sshloginfile "$scratch/hosts" --jobs 1 --retries $((2 * host_count + 1)) \
  --results "$scratch/{}.tar.gz" --joblog "$scratch/jobs" "$command" :::: <(seq "$shards") >/dev/null &
parallel=$!
# An interrupt ends the shards that are running. Those that have come back are still merged.
interrupted=''
trap 'interrupted=yes; kill "$parallel" 2>/dev/null || true' INT TERM HUP
while kill -0 "$parallel" 2>/dev/null; do wait "$parallel" || true; done

directories=() failure=3
while IFS=$'\t' read -r number host status; do
  if ((status == 0)) && mkdir "$scratch/$number" && tar -xzf "$scratch/$number.tar.gz" --no-same-owner -C "$scratch/$number"; then
    echo "shard $number came from $host" >&2
    directories+=("$scratch/$number")
  else
    echo "shard $number failed, last on $host:" >&2
    cat "$scratch/$number.tar.gz.err" >&2 || true
    if ((status == 2)); then failure=2; fi
  fi
done < <(tail -n +2 "$scratch/jobs" | cut -f 1,2,7 | sort -n)
[[ -z $interrupted ]] || trap 'rm -rf "$scratch"; exit 130' EXIT
((${#directories[@]} > 0)) || stop "$failure" "no shard came back"
"$unplug" report "${directories[@]}" "--out=$out"
