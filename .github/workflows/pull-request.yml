name: Pull request

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    runs-on: ubuntu-latest
    container: debian:12
    timeout-minutes: 60
    env:
      CCACHE_DIR: /tmp/ccache
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends ca-certificates git make zstd
      - uses: actions/checkout@v5
      - uses: actions/cache@v5
        with:
          path: /tmp/ccache
          key: ccache-check-${{ github.sha }}
          restore-keys: ccache-check-
      - run: make check
      - name: A short campaign, seeded by the commit
        run: build/release/bin/unplug fuzz --time 2m --seed "$GITHUB_SHA"
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: unplug-out
          path: unplug-out
          if-no-files-found: ignore
      - name: Say how to repeat a finding
        if: ${{ failure() && hashFiles('unplug-out/cases/*.case') != '' }}
        run: scripts/reproduce.sh --advertise "$GITHUB_RUN_ID" >>"$GITHUB_STEP_SUMMARY"
