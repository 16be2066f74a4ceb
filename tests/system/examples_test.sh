#!/usr/bin/env bash
# Each example gives the result that docs/examples.md has for it.
# shellcheck source=../support/shell.sh
source "$(dirname "$0")/../support/shell.sh"

PATH=$(dirname "$release"):$PATH:$root/build/tools/stores/bin
for scenario in "$root"/examples/*/*.toml; do
  name=${scenario#"$root/examples/"}
  wanted=$(awk -F ' *[|] *' -v name="\`$name\`" '$2 == name { print $4 }' "$root/docs/examples.md" | tr -d '`')
  wanted=${wanted// or /|}
  [[ -n $wanted ]] || fail "docs/examples.md has no row for $name"
  if [[ $name == *three-lives* ]]; then
    continue  # three_lives_test.sh has these
  elif [[ $wanted == none ]]; then
    # Enough for the floor, and for little more.
    expect 0 'Nothing found' unplug run "$scenario" --seed 1 --max-states 500
  else
    expect 1 "^($wanted)-" unplug run "$scenario" --seed 1
    expect 1 "^$(jq -r '.findings[0].kind' unplug-out/summary.json)-" unplug replay "$(jq -r '.findings[0].case' unplug-out/summary.json)"
  fi
done

# A static program with its own threads and its own system calls.
cat >save.go <<'END'
package main

import "os"

func main() {
	done := make(chan error)
	go func() { done <- os.WriteFile("t", []byte("new"), 0o644) }()
	if <-done != nil || os.Rename("t", "f") != nil {
		os.Exit(1)
	}
}
END
GOCACHE=$scratch/go-cache CGO_ENABLED=0 /usr/bin/go build -o save save.go
expect 1 'from main.main .*save.go:8$' "$unplug" run --setup 'echo old > f' -- ./save
for mode in exe pie; do
  GOCACHE=$scratch/go-cache CGO_ENABLED=0 /usr/bin/go build -buildmode=$mode -ldflags '-s -w' -o stripped save.go
  expect 1 '^1 finding' "$unplug" run --setup 'echo old > f' -- ./stripped
  jq -e '.findings[0].calls[0].stack | any(. == "os.WriteFile (stripped)")' unplug-out/summary.json
done
