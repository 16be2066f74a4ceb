#!/usr/bin/env bash
# Makes the program's recorded calls on a real file system in an image file, and copies the image
# while it is still mounted. The copy holds what a power loss would leave. Then it judges that.
# Needs root and python3. Exits 1 if the failure shows, 0 if it does not, and 3 if it cannot tell.
set -u
bundle=$(dirname "$(realpath "$0")")
# shellcheck source=judge.sh
source "$bundle/judge.sh"

((EUID == 0)) || cannot_tell "Mounting an image needs root."
# No other process sees the mounts, and none of them outlives this script.
[[ ${1:-} == --unshared ]] || exec unshare --mount bash "$0" --unshared

prepare "$bundle/kernel/judge"
read -r filesystem neighbour image_bytes <"$bundle/kernel/settings"
options=loop,nosuid
[[ $filesystem != *-writeback ]] || options+=,data=writeback
format=("mkfs.${filesystem%-*}" -q)
# Otherwise the kernel would go on writing tables while the image is copied.
[[ $filesystem != ext4* ]] || format+=(-b 4096 -E "lazy_itable_init=0,lazy_journal_init=0")

(
  set -e
  cd "$work"
  truncate --size "$image_bytes" image
  "${format[@]}" image >/dev/null
  mkdir mount
  mount -o "$options" image mount
  mkdir mount/neighbour
  cp -a "$bundle/kernel/start" mount/disk
  sync --file-system mount
  python3 "$bundle/kernel/play.py" mount "$neighbour"
  # A copy during which the image changed could hold what no disk ever did.
  changed=
  while [[ $changed != "$(stat -c %y image)" ]]; do
    changed=$(stat -c %y image)
    cp --sparse=always image after-power-loss
  done
  umount mount
  mount -o "$options" after-power-loss mount
  cp -a mount/disk left
  rm -f left/.unplug-neighbour
  umount mount
)
# shellcheck disable=SC2181 # as a condition, the subshell would go on after an error
(($? == 0)) || cannot_tell "The calls could not be made on $filesystem."
judge "$work/left"
