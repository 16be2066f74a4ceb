#!/bin/sh
# The repository is sound, and has the commit once the command has exited. fsck alone would pass one
# whose branch is back at the commit before.
set -eu
export GIT_DIR=.git

git fsck --no-progress
subject=$(git log -1 --format=%s)
if [ "$UNPLUG_EXITED" = 1 ] && [ "$subject" != second ]; then
  echo "the commit is gone" >&2
  exit 1
fi
