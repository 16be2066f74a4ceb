#!/usr/bin/env bash
# The .deb installs, and works for an ordinary user with no checkout. The installation goes into
# overlays in a mount namespace, so the system keeps nothing of it.
# shellcheck source=../support/shell.sh
source "$(dirname "$0")/../support/shell.sh"
((EUID == 0)) || skip "installing the package in a mount namespace needs root"

cpack --config "$root/build/release/CPackConfig.cmake" -B "$scratch/packages" >log 2>&1 || fail "$(cat log)"
mv packages/unplug_*.deb unplug.deb
tar -xzf packages/unplug-*.tar.gz
expect 0 '^Nothing found' unplug-*/bin/unplug fuzz --guided --runs 2 --seed 1 --out from-tarball
# The tarball takes nothing from the system but the C library.
for program in unplug-*/bin/unplug unplug-*/libexec/unplug/*; do
  expect_equal '' "$(ldd "$program" | grep '=>' | grep -vE "=> $scratch/|lib(c|m|resolv)\.so" || true)"
done
[[ -s $(echo unplug-*/share/doc/unplug/bundled/libpq5.copyright) ]] || fail "a bundled library has no licence"

# The last step of action.yml runs the user's words from that tree, and writes the job's summary.
UNPLUG_WORDS="run --setup 'seq 20000 > f' -- gzip f" GITHUB_PATH=path GITHUB_STEP_SUMMARY=job.md \
  expect 1 '^corrupt-' "$root/scripts/action.sh" run "$PWD"/unplug-0*
grep -q 'corrupt-' job.md || fail "the job's summary lacks the finding"
expect 0 '^[0-9a-f]{32}$' "$root/scripts/action.sh" digest
rm -r packages unplug-*

# Each library that its programs load belongs to a package that it asks for.
depends=$(dpkg-deb --field unplug.deb Depends)
dpkg-deb --extract unplug.deb files
for library in $(readelf -d files/usr/bin/unplug files/usr/libexec/unplug/* | sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p' | sort -u); do
  package=$(dpkg -S "*/$(uname -m)-linux-gnu/$library" | cut -d : -f 1 | head -n 1)
  [[ ", $depends," =~ ", $package"[\ ,] ]] || fail "the package lacks a dependency on $package: $depends"
done
rm -r files

mkdir layers anywhere
chown nobody anywhere
chmod 755 .
cat >inside.sh <<'END'
set -eu
mount -t tmpfs unplug-test layers
for directory in usr var/lib/dpkg var/cache var/log; do
  mkdir -p "layers/$directory/upper" "layers/$directory/work"
  mount -t overlay unplug-test -o "lowerdir=/$directory,upperdir=$PWD/layers/$directory/upper,workdir=$PWD/layers/$directory/work" "/$directory"
done
dpkg --no-triggers --path-include='*' --install unplug.deb >/dev/null
mount -t tmpfs unplug-test "$1"
cd anywhere
exec setpriv --reuid=nobody --regid=nogroup --clear-groups env -i PATH=/usr/bin:/bin bash ../as_user.sh
END
cat >as_user.sh <<'END'
ends() { "${@:2}" >log 2>&1; [ $? = "$1" ] || { cat log; echo "${*:2} went wrong"; exit 1; }; }
ends 0 unplug --version
ends 0 unplug fuzz --runs 5 --seed 1
ends 0 unplug fuzz --guided --runs 3 --seed 1
ends 1 unplug fuzz --runs 200 --seed 1 --bug page-before-wal
ends 1 unplug replay unplug-out/cases/wal-rule-*.case
ends 1 unplug run --setup 'seq 20000 > f' -- gzip f
ends 1 unplug run /usr/share/doc/unplug/examples/sed/in-place.toml
man --warnings unplug 2>warnings | grep -q -- '--standby-of ADDRESS' && [ ! -s warnings ] && echo 'it has a manual'

source /usr/share/bash-completion/completions/unplug
offer() { COMP_WORDS=(unplug "$@") COMP_CWORD=$#; _unplug; echo "bash: ${COMPREPLY[*]}"; }
offer eng
offer engine serve db --st
offer fuzz --fs ext
offer run -- --ti
zsh -fc 'autoload -U compinit; compinit -u -D; compadd() { echo zsh: $@; }
  words=(unplug engine "") CURRENT=3 PREFIX=; $_comps[unplug]'
END
expect 0 . unshare --mount bash inside.sh "$root"
expect_equal 'it has a manual
bash: engine
bash: --standby-of --stall-timeout
bash: ext4 ext4-writeback
bash: 
zsh: -- sql serve check wal salvage' "$(cat stdout)"
