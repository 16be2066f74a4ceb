#!/usr/bin/env bash
# unplug run starts a server for the set-up and for each judge, and crashes that start.
# shellcheck disable=SC2016  # variables in single quotes are for the shells that unplug starts
# shellcheck source=../support/shell.sh
source "$(dirname "$0")/../support/shell.sh"
# shellcheck source=../support/verdicts.sh
source "$root/tests/support/verdicts.sh"

# Keeps rows in a file, and serves them at a fixed port. With a flaw, its start rewrites that file.
cat >store.py <<'END'
import os, socket, sys
port = int(os.environ["PORT"])
if sys.argv[1] == "ask":
    client = socket.create_connection(("127.0.0.1", port))
    client.sendall(sys.argv[2].encode())
    sys.stdout.write(client.makefile().read())
    sys.exit()
rows = open("rows").read()
if sys.argv[1] == "picky" and os.path.exists("busy"):
    sys.exit("error: not shut down")
log = open("rows", "w" if sys.argv[1] == "rewrites" else "a")
log.write(rows if sys.argv[1] == "rewrites" else "")
log.flush()
os.fsync(log.fileno())
server = socket.create_server(("127.0.0.1", port))
while True:
    client = server.accept()[0]
    row = client.recv(99).decode()
    if row != "all":
        open("busy", "w")
        rows += row + "\n"
        print(row, file=log, flush=True)
        os.fsync(log.fileno())
        os.unlink("busy")
        os.fsync(os.open(".", os.O_RDONLY))
    client.sendall((rows if row == "all" else row + "\n").encode())
    client.close()
END
PORT=$(python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
export PORT STORE="/usr/bin/python3 -IS $PWD/store.py"

# scenario FLAW [LINE]
scenario() {
  cat >s.toml <<END
server = 'exec \$STORE $1'
ready = '\$STORE ask all'
setup = 'touch rows'
setup-client = '\$STORE ask first'
command = '\$STORE ask second'
serve-for-judge = true
check = '\$STORE ask all > all; grep -x first all && ! grep -vxFf all "\$UNPLUG_ACKS"'
faults = "lose"
schedules = 0
${2:-}
END
}

scenario safe
run 0 'Nothing found.*recoveries' --jobs 2 s.toml
scenario safe "restart = '\$STORE ask third'"
run 0 'Nothing found.*of up to 2 lives' --max-states 100 s.toml
scenario picky
run 1 'after a crash, the server exited with status 1: error: not shut down' s.toml
holds '.findings[0].kind == "recovery-failed"'
expect 1 'not shut down' "$unplug" replay "$(last_case)"

# The first life starts the server too.
scenario rewrites
run 1 'check-failed' s.toml

scenario safe
sed -i 's/^setup = .*//' s.toml
run 3 'the server, started for setup-client, failed' s.toml
for key in 'serve-for-judge = true' 'setup-client = ":"'; do
  printf 'command = "touch f"\n%s\n' "$key" >s.toml
  run 2 'needs server' s.toml
done
printf 'command = "touch f"\nserver = "sleep 9"\nserve-for-judge = true\n' >s.toml
run 2 'serve-for-judge needs --check or --observe' s.toml
