#!/usr/bin/env bash
# Real stores keep their promises through three lives, and MariaDB is recorded with its asynchronous I/O.
# shellcheck source=../support/shell.sh
source "$(dirname "$0")/../support/shell.sh"

for scenario in "$root"/examples/*/*three-lives.toml; do
  expect 0 'Nothing found in .* of up to 3 lives' "$unplug" run "$scenario" --seed 1
done

# Without its second copy of each page, InnoDB cannot mend one that is torn.
cp -r "$root/examples/mariadb" .
sed -i 's/--skip-networking/& --innodb-doublewrite=0/' mariadb/serve.sh
expect 1 'io_uring write, by' "$unplug" run mariadb/default.toml --seed 1
