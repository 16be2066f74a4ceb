#!/usr/bin/env bash
# Runs each language's linters over everything: lint.sh [JOBS]
# With --fix, only reformats the C++.
set -euo pipefail
cd "$(dirname "$0")/.."

mapfile -t sources < <(find engine faults oracle fuzz cli include examples tests bench \( -name build -o -name node_modules \) -prune -false -o -name '*.cc' -o -name '*.h' | sort)
if [[ ${1:-} == --fix ]]; then
  exec clang-format-19 -i "${sources[@]}"
fi
clang-format-19 --dry-run --Werror "${sources[@]}"

mapfile -t scripts < <(find scripts tests examples bench cli .clusterfuzzlite -name node_modules -prune -false -o -name '*.sh')
shellcheck --external-sources --source-path=SCRIPTDIR .ci/run "${scripts[@]}"

flake8 --max-line-length=100 --extend-ignore=E203 --extend-exclude=node_modules scripts tests examples cli/templates
mypy --strict --cache-dir=build/mypy --no-error-summary scripts/*.py
for example in examples/*/*.py examples/drivers/*/*.py cli/templates/*.py cli/templates/*/*.py; do
  mypy --strict --cache-dir=build/mypy --no-error-summary --disable-error-code=import "$example"
done

perlcritic --quiet examples/*/*.pl
diff /dev/null <(gofmt -d examples/*/*.go)
GOCACHE=$PWD/build/go go vet examples/*/*.go

PATH=$PATH:$PWD/build/tools/linters/bin
actionlint .github/workflows/*.yml
export DENO_DIR=$PWD/build/deno DENO_NO_UPDATE_CHECK=1
deno lint --quiet fuzz/report/report.js cli/templates/driver.mjs examples/drivers/*/*.mjs
deno check --quiet fuzz/report/report.js

cmake --preset release --log-level=WARNING >/dev/null
printf '%s\n' "${sources[@]}" | grep '\.cc$' | xargs scripts/tidy.py build/release "${1:-1}"
echo "The linters found nothing in ${#sources[@]} C++ files and $((${#scripts[@]} + 1)) scripts."
