#!/bin/sh
# Prints the versions of the system, and of the programs and libraries that it is given.
uname -srm
sed -n 's/^PRETTY_NAME="\(.*\)"/\1/p' /etc/os-release
for file; do
  [ -f "$file" ] || continue
  # Debian's packages know some files by their path outside /usr.
  package=$(dpkg-query --search "$file" "${file#/usr}" 2>/dev/null | sed -n '/^diversion/d; s/[:,].*//p' | head -n 1)
  if [ -n "$package" ]; then
    echo "$file: $(dpkg-query --show --showformat '${Package} ${Version}\n' "$package" | head -n 1)"
  else
    echo "$file: SHA-256 $(sha256sum <"$file" | cut -c 1-64)"
  fi
done
