#!/usr/bin/env bash
# Which of the bugs in postgres_bugs.tsv a default campaign finds: postgres_bugs.sh UNPLUG [RELEASE]...
#
# Each release that has a bug gets one campaign with a fresh seed, which ends when it has found them
# all or after $LIMIT seconds (600). The release with a found bug's fix then gets the same seed and as
# many runs as it took to find it, and at least 30. $KEEP names a directory for the cases.
# shellcheck source=../tests/support/shell.sh
chosen=("${@:2}")
keep=${KEEP:+$(realpath -m "$KEEP")}
set -- "$1"
source "$(dirname "$0")/../tests/support/shell.sh"

limit=${LIMIT:-600}
table=$(grep -v '^#' "$root/bench/postgres_bugs.tsv")
((${#chosen[@]} > 0)) || mapfile -t chosen < <(cut -f2 <<<"$table" | sort -uV)
declare -A found_after found_in_runs

# shows DIRECTORY BUG: whether the campaign there has a finding of the bug.
shows() {
  local summary evidence finding
  IFS=$'\t' read -r _ _ _ summary evidence < <(grep "^$2"$'\t' <<<"$table")
  [[ -f $1/summary.json ]] || return 1
  while read -r finding; do
    if { jq -r '.story[]' <<<"$finding" && cat "$(jq -r .sql <<<"$finding")"; } 2>/dev/null |
      cut -c1-1500 | tr '\n' ' ' | grep -aP -- "$evidence" >/dev/null; then
      return 0
    fi
  done < <(jq -c --arg pattern "$summary" '.findings[] | select(.summary | test($pattern))' "$1/summary.json")
  return 1
}

stop_campaign() {
  [[ -z ${campaign:-} ]] || kill -INT "$campaign" 2>/dev/null || true
  wait
}
cleanups+=(stop_campaign)

# search RELEASE SEED BOUND BUG...: sets found_after and found_in_runs for those of the bugs that it
# finds. The bound is a flag that ends the campaign.
search() {
  local out=${keep:-$scratch}/$1-$2 start=$SECONDS left=("${@:4}") index
  found_after=()
  "$unplug" fuzz --target postgres --pg-bin "$root/build/tools/postgres-$1/bin" --seed "$2" "$3" \
    --keep-going --no-shrink --out "$out" >log 2>&1 &
  campaign=$!
  for ((running = 1; ; )); do
    kill -0 "$campaign" 2>/dev/null || running=
    for index in "${!left[@]}"; do
      shows "$out" "${left[index]}" || continue
      found_after[${left[index]}]=$((SECONDS - start))
      found_in_runs[${left[index]}]=$(jq .runs "$out/summary.json")
      unset 'left[index]'
    done
    [[ -n $running && ${#left[@]} -gt 0 ]] || break
    sleep 5
  done
  stop_campaign
  campaign=
  ! grep '^unplug: ' log || fail "the campaign on $1 has no verdict"
}

total=0 confirmed=0
for release in "${chosen[@]}"; do
  "$root/scripts/setup-postgres.sh" "$release"
  seed=$RANDOM$RANDOM
  mapfile -t bugs < <(awk -F '\t' -v release="$release" '$2 == release { print $1 }' <<<"$table")
  search "$release" "$seed" "--time=${limit}s" "${bugs[@]}"
  declare -A seconds=() fixes=()
  for bug in "${bugs[@]}"; do
    seconds[$bug]=${found_after[$bug]:-}
    [[ -n ${seconds[$bug]} ]] || printf '%-32s %-6s seed %-11s not found\n' "$bug" "$release" "$seed"
    [[ -z ${seconds[$bug]} ]] || fixes[$(grep "^$bug"$'\t' <<<"$table" | cut -f3)]+=" $bug"
  done
  for fixed in "${!fixes[@]}"; do
    read -ra bugs <<<"${fixes[$fixed]}"
    runs=30
    for bug in "${bugs[@]}"; do runs=$((found_in_runs[$bug] > runs ? found_in_runs[$bug] : runs)); done
    verdict='cannot be fetched'
    found_after=()
    if "$root/scripts/setup-postgres.sh" "$fixed" 2>/dev/null; then
      search "$fixed" "$seed" "--runs=$runs" "${bugs[@]}"
      verdict="is clean in $runs runs"
    fi
    for bug in "${bugs[@]}"; do
      total=$((total + 1))
      [[ -n ${found_after[$bug]:-} || $verdict != is* ]] || confirmed=$((confirmed + 1))
      printf '%-32s %-6s seed %-11s found after %3d s; %s %s\n' "$bug" "$release" "$seed" "${seconds[$bug]}" \
        "$fixed" "$([[ -z ${found_after[$bug]:-} ]] && echo "$verdict" || echo 'HAS THE FINDING TOO')"
    done
  done
done
echo "$total found; for $confirmed of them the release with the fix is clean"
