#!/usr/bin/env bash
# The server, with clients that speak the protocol by hand: well, badly, and not at all.
# shellcheck source=../support/shell.sh
source "$(dirname "$0")/../support/shell.sh"
# shellcheck source=../support/server.sh
source "$root/tests/support/server.sh"

serve db --stall-timeout 3s --set shared_buffers=1MB
PORT=${ports[db]} python3 -B "$root/tests/end_to_end/protocol_clients.py"
stop db
expect 0 '^ok' "$unplug" engine check db
