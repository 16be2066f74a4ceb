# shellcheck shell=bash
# Sourced by the tests that fuzz PostgreSQL: the flags that accept its real bugs. Those are four
# from docs/postgres.md, and three findings of bugs that 15.20 has fixed.
# shellcheck disable=SC2034  # used by the scripts that source this one
known_bugs=(
  --accept recovery-failed-51f082f78b70
  --accept lost-commit-e005cd73a7af
  --accept bad-page-35be17cae9ab
  --accept bad-sequence-2c730f4b73fa
  --accept bad-page-e1ad4371973e
  --accept bad-sequence-0968c707c197
  --accept recovery-failed-eb09bde164bb
)
