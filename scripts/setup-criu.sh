#!/usr/bin/env bash
# Unpacks a CRIU that works into build/tools/criu, where unplug looks for it. Debian 12's own is too
# old for recent kernels, so this takes Debian 13's with its libraries, and installs nothing.
set -euo pipefail
cd "$(dirname "$0")/.."

directory=$PWD/build/tools/criu
[[ -z ${UNPLUG_SKIP_SETUP:-} && ! -x $directory/criu ]] || exit 0
keyring=/usr/share/keyrings/debian-archive-keyring.gpg
if ! command -v apt-get >/dev/null || [[ ! -f $keyring ]]; then
  echo "This needs apt and Debian's keyring. Put CRIU 4.1 or later on the PATH instead, and set UNPLUG_SKIP_SETUP=1." >&2
  exit 3
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
# apt downloads as a user of its own.
chmod 755 "$work"
mkdir -p "$work"/{parts,lists/partial,cache/archives/partial}
touch "$work/status"
# shellcheck disable=SC2016  # a field of apt's
mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep -m1 '/debian/$' || true)
if [[ -z $mirror ]]; then
  echo "apt has no Debian mirror. Put CRIU 4.1 or later on the PATH instead, and set UNPLUG_SKIP_SETUP=1." >&2
  exit 3
fi
echo "deb [signed-by=$keyring] $mirror trixie main" >"$work/sources.list"
cat >"$work/apt.conf" <<END
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
Dir::Etc::sourcelist "$work/sources.list";
Dir::Etc::sourceparts "$work/parts";
Dir::State::lists "$work/lists";
Dir::State::status "$work/status";
Dir::State::extended_states "$work/extended_states";
Dir::Cache "$work/cache";
Debug::NoLocking "true";
END

echo "Unpacking CRIU into $directory" >&2
apt-get -c "$work/apt.conf" update -qq
apt-get -c "$work/apt.conf" install -qq --download-only --no-install-recommends criu >&2
rm -rf "$directory"
mkdir -p "$directory"
for package in "$work"/cache/archives/*.deb; do dpkg-deb --extract "$package" "$directory"; done
rm -rf "${directory:?}/usr/share"

cat >"$directory/criu.new" <<'END'
#!/bin/sh
for loader in "${0%/*}"/usr/lib/*-linux-gnu/ld-linux*; do
  exec "$loader" --library-path "${loader%/*}" "${0%/*}/usr/sbin/criu" "$@"
done
END
chmod +x "$directory/criu.new"
mv "$directory/criu.new" "$directory/criu"
