#!/usr/bin/env bash
# The report in a real browser, with hostile text in a row, in file names and in a message.
# shellcheck source=../support/shell.sh
source "$(dirname "$0")/../support/shell.sh"

hostile="<img src=x onerror=document.title=1>'\"]]>&lt; \$(touch hacked) \`\`\`"
printf '1\t%s\n' "$hostile" >"$hostile.tsv"
expect 1 recovery-failed "$unplug" fuzz --runs 200 --seed 1 --bug torn-page-read --faults lose,tear --no-shrink \
  --copy "$hostile.tsv" --columns 'a int, b text' --out shard

# No engine message quotes a row, so one is made to.
jq --arg text "</script></svg></title>$hostile"$'\001\033[2J' '.summary.findings[0] |= (
  .shrunk.failure |= (.message += $text | .seen = $text) | .shrunk.timeline.lines[] |= (
    .text += $text | if .task != "" then .task += "<b>" else . end))' shard/campaign.json >edited
mv edited shard/campaign.json
expect 1 'onerror.*\\x01\\x1b' "$unplug" report shard --out "$hostile"

# Debian's Python, for which Selenium is installed.
HOME=$scratch TMPDIR=$scratch /usr/bin/python3 -B "$root/tests/system/report_in_browser.py" "$scratch/$hostile" "$hostile" >copied
expect 1 '^recovery-failed' sh -c "$(cat copied)"
[[ ! -e hacked ]] || fail "a directory's name was run as a command"
