#!/usr/bin/env bash
# Runs clang-format, shellcheck, flake8, mypy and clang-tidy over everything: lint.sh [JOBS]
# With --fix, only reformats the C++.
set -euo pipefail
cd "$(dirname "$0")/.."

mapfile -t sources < <(find engine faults oracle fuzz tests bench -name '*.cc' -o -name '*.h' | sort)
if [[ ${1:-} == --fix ]]; then
  exec clang-format-19 -i "${sources[@]}"
fi
clang-format-19 --dry-run --Werror "${sources[@]}"

mapfile -t scripts < <(find scripts tests -name '*.sh')
shellcheck --external-sources --source-path=SCRIPTDIR .ci/run "${scripts[@]}"

flake8 --max-line-length=100 --extend-ignore=E203 scripts
mypy --strict --cache-dir=build/mypy --no-error-summary scripts/*.py

cmake --preset release --log-level=WARNING >/dev/null
printf '%s\n' "${sources[@]}" | grep '\.cc$' |
  xargs -P "${1:-1}" -n 1 clang-tidy-19 -p build/release --quiet --extra-arg=-fno-caret-diagnostics
echo "The linters found nothing in ${#sources[@]} C++ files and $((${#scripts[@]} + 1)) scripts."
