#!/usr/bin/env bash
# Runs a command in a bare Debian: in-fresh-root.sh bookworm|trixie DIR COMMAND [ARG]...
# debootstrap makes the root in DIR, unless it is there from an earlier call. Its /unplug is a clone of
# this checkout's HEAD, and the command starts there. Needs root. No mount outlives the command.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)

if (($# < 3 || EUID != 0)); then
  echo "usage, as root: $0 bookworm|trixie DIR COMMAND [ARG]..." >&2
  exit 2
fi
root=$(realpath -m "$2")
if [[ ! -e $root/unplug ]]; then
  if [[ -n $(ls -A "$root" 2>/dev/null) ]]; then
    echo "$root is not empty" >&2
    exit 2
  fi
  "$checkout/scripts/setup.sh" roots
  debootstrap --variant=minbase "$1" "$root" >/dev/null
  cp /etc/hosts "$root/etc"
  # So that no package starts a server.
  printf '#!/bin/sh\nexit 101\n' >"$root/usr/sbin/policy-rc.d"
  chmod +x "$root/usr/sbin/policy-rc.d"
  git clone --quiet --no-hardlinks "$checkout" "$root/unplug"
fi

# A plain chroot would forbid the user namespaces that the tests make.
# shellcheck disable=SC2016  # for the inner shell
exec unshare --mount --pid --fork --kill-child --propagation private bash -euc '
  mount --bind "$0" "$0"
  cd "$0"
  mount -t proc proc proc
  mount --rbind /dev dev
  mount --rbind /sys sys
  pivot_root . mnt
  cd /unplug
  hash -r
  umount --lazy /mnt
  env -i HOME=/root LANG=C.UTF-8 PATH=/usr/local/bin:/usr/sbin:/usr/bin "$@"
  exit' "$root" "${@:3}"
