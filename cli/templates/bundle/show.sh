#!/usr/bin/env bash
# Runs the judge on a copy of the crash state.
# Exits 1 if the failure shows, 0 if it does not, and 3 if the judge cannot run here.
set -u
bundle=$(dirname "$(realpath "$0")")
# shellcheck source=judge.sh
source "$bundle/judge.sh"

prepare "$bundle/judge"
judge "$bundle/state"
