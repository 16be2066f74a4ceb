# shellcheck shell=bash
# Sourced by the tests that fuzz PostgreSQL: the flags that accept its real bugs. Those are the ones
# in docs/postgres.md, and the last two, which 15.20 has fixed.
# shellcheck disable=SC2034  # used by the scripts that source this one
known_bugs=(
  --accept recovery-failed-51f082f78b70
  --accept bad-sequence-2c730f4b73fa
  --accept bad-page-ec67fcf2d9e9
  --accept bad-page-ba2b905848bc
  --accept bad-sequence-0968c707c197
  --accept recovery-failed-eb09bde164bb
)
