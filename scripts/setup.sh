#!/usr/bin/env bash
# Installs the packages of the named groups that are missing: setup.sh build|test|examples|system|browser|hosts|roots|package|coverage|bench|debug|lint...
set -euo pipefail

# The version of clang: one that is installed, or else the first that apt offers.
clang_version() {
  local program
  if program=$("$(dirname "$0")/find-clang.sh" 2>/dev/null); then
    "$program" -dumpversion | cut -d . -f 1
    return
  fi
  for version in $("$(dirname "$0")/find-clang.sh" --versions); do
    if apt-cache show "clang-$version" >/dev/null 2>&1; then echo "$version" && return; fi
  done
  # Where apt has no lists yet. Debian 12 and 13 have this one, and so does Ubuntu 24.04.
  echo 19
}

clang=$(clang_version)
packages=()
for group in "$@"; do
  case "$group" in
    build)
      packages+=(ccache "clang-$clang" cmake g++ libbenchmark-dev libboost-context-dev "libclang-rt-$clang-dev"
        libcli11-dev libdw-dev libfmt-dev libgmock-dev libgtest-dev libisal-dev libpg-query-dev
        libprotobuf-c-dev librapidcheck-dev libseccomp-dev libtomlplusplus-dev libxxhash-dev
        libb64-dev libleveldb-dev libpcre2-dev libpq-dev libsqlite3-dev libutfcpp-dev libzstd-dev "lld-$clang"
        "llvm-$clang" ninja-build nlohmann-json3-dev pkg-config)
      ;;
    test) packages+=(busybox-static gdb ieee-data jq libipc-run-perl nodejs postgresql python3 sqlite3) ;;
    examples)
      packages+=(default-jre-headless etcd-server gdbmtool git golang-go gzip libh2-java mariadb-client-core
        mariadb-server-core python3-lmdb python3-plyvel python3-pymongo python3-pytest redis-server sqlite3 xz-utils zstd)
      ;;
    system)
      packages+=(btrfs-progs e2fsprogs golang-go man-db mount time xfsprogs zsh)
      ;;
    browser) packages+=(chromium chromium-driver python3-selenium) ;;
    hosts) packages+=(openssh-client openssh-server parallel) ;;
    roots) packages+=(debian-archive-keyring debootstrap git) ;;
    package) packages+=(dpkg-dev file) ;;
    coverage) packages+=(jq) ;;
    bench) packages+=(default-jdk-headless python3-pandas time) ;;
    debug) packages+=(gdb) ;;
    lint) packages+=(clang-format-19 flake8 golang-go libperl-critic-perl mypy shellcheck) ;;
    *)
      echo "usage: $0 build|test|examples|system|browser|hosts|roots|package|coverage|bench|debug|lint..." >&2
      exit 2
      ;;
  esac
done

stop_with_list() {
  printf '%s\nThese are the Debian packages (docs/install.md has those of Fedora):\n  %s\n' "$1" "${*:2}" >&2
  echo "With them or their equivalents in place, set UNPLUG_SKIP_SETUP=1 and run this again." >&2
  exit 3
}

[[ -z ${UNPLUG_SKIP_SETUP:-} ]] || exit 0
if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
  stop_with_list "This system has no apt, so nothing was installed." "${packages[@]}"
fi

missing=()
for package in "${packages[@]}"; do
  if [[ $(dpkg-query --show --showformat='${db:Status-Status}\n' "$package" 2>/dev/null | sort -u) != installed ]]; then
    missing+=("$package")
  fi
done
((${#missing[@]} > 0)) || exit 0

as_root=(env DEBIAN_FRONTEND=noninteractive)
if ((EUID != 0)); then
  command -v sudo >/dev/null || stop_with_list "Installing needs root, and there is no sudo." "${missing[@]}"
  as_root=(sudo "${as_root[@]}")
fi

echo "Installing ${missing[*]}" >&2
# One unreachable source should not stop us if the packages can be had from the others.
"${as_root[@]}" apt-get update -qq || true
"${as_root[@]}" apt-get install -y -qq --no-install-recommends -o DPkg::Lock::Timeout=300 "${missing[@]}" >&2 ||
  stop_with_list "apt could not install what is missing." "${missing[@]}"
