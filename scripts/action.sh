#!/usr/bin/env bash
# The steps of action.yml: action.sh digest | build PREFIX | run PREFIX
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)

# Prints a key for the cache, from all that the package depends on. A package that was built on this
# system may need its C library.
digest() {
  cd "$checkout"
  {
    uname -m
    getconf GNU_LIBC_VERSION
    find CMakeLists.txt CMakePresets.json Makefile cmake cli engine faults fuzz include oracle scripts -type f -print0 |
      LC_ALL=C sort -z | xargs -0 sha256sum
  } | sha256sum | cut -c 1-32
}

# Unpacks the tarball into the prefix. The build is tested on Debian alone, so other systems
# build it in a container.
build() {
  if grep -qx 'ID=debian' /etc/os-release; then
    command -v make >/dev/null || { apt-get update -qq && apt-get install -y -qq make; }
    make -C "$checkout" package
  else
    docker run --rm --volume "$checkout:/unplug" --workdir /unplug debian:12 sh -c \
      "apt-get update -qq && apt-get install -y -qq make && make package; status=\$?; chown -R $(id -u) build; exit \$status"
  fi
  mkdir -p "$1"
  tar -xzf "$checkout"/build/packages/unplug-*.tar.gz -C "$1" --strip-components 1
}

# Runs unplug with $UNPLUG_WORDS, and leaves it on the PATH of the job's later steps.
run() {
  echo "$1/bin" >>"$GITHUB_PATH"
  PATH=$1/bin:$PATH exec bash -c "unplug ${UNPLUG_WORDS:?}"
}

case ${1:-} in
  digest | build | run) "$@" ;;
  *) echo "usage: $0 digest | build PREFIX | run PREFIX" >&2 && exit 2 ;;
esac
