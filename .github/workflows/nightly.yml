name: Nightly campaign

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
    inputs:
      time:
        description: How long each shard searches, first plain and then guided
        default: 45m

permissions:
  contents: read

env:
  TIME: ${{ inputs.time || '45m' }}
  # Known findings go here, as --accept ID.
  FLAGS: --keep-going
  CCACHE_DIR: /tmp/ccache

jobs:
  check-all:
    runs-on: ubuntu-latest
    # The system tests mount images, and dump processes.
    container:
      image: debian:12
      options: --privileged
    timeout-minutes: 180
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends bzip2 ca-certificates curl git make zstd
      - uses: actions/checkout@v5
      - name: Get micromamba, for other versions of PostgreSQL
        run: curl -fsSL https://micro.mamba.pm/api/micromamba/linux-64/latest | tar -xj -C /usr/local bin/micromamba
      - run: make check-all

  shard:
    runs-on: ubuntu-latest
    container: debian:12
    timeout-minutes: 300
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends ca-certificates git make zstd
      - uses: actions/checkout@v5
      - uses: actions/cache@v5
        with:
          path: /tmp/ccache
          key: ccache-nightly-${{ github.sha }}
          restore-keys: ccache-nightly-
      - uses: actions/cache/restore@v5
        with:
          path: unplug-out/guided/corpus
          key: corpus-${{ github.run_id }}
          restore-keys: corpus-
      - run: make
      - name: Search
        shell: bash
        env:
          SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
        # The report job gives the verdict and writes the summary, so a finding is no failure here.
        run: |
          read -ra flags <<<"$FLAGS"
          search() {
            env -u GITHUB_STEP_SUMMARY build/release/bin/unplug fuzz "${flags[@]}" "$@" \
              --time "$TIME" --seed "$GITHUB_RUN_ID" --shard "$SHARD" || (($? == 1))
          }
          search --out shard/plain
          mkdir -p unplug-out/guided/corpus
          search --out shard/guided --guided --corpus shard/guided/corpus \
            --corpus unplug-out/guided/corpus --corpus corpus/seeds/engine
      - uses: actions/upload-artifact@v6
        if: ${{ always() }}
        with:
          name: shard-${{ matrix.shard }}
          path: shard
          overwrite: true

  report:
    needs: shard
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    container: debian:12
    timeout-minutes: 90
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends ca-certificates git make zstd
      - uses: actions/checkout@v5
      - uses: actions/cache/restore@v5
        with:
          path: /tmp/ccache
          key: ccache-nightly-${{ github.sha }}
          restore-keys: ccache-nightly-
      - uses: actions/cache/restore@v5
        with:
          path: unplug-out/guided/corpus
          key: corpus-${{ github.run_id }}
          restore-keys: corpus-
      - uses: actions/download-artifact@v7
        with:
          pattern: shard-*
          path: shards
      - run: make
      - name: Merge the plain shards
        run: build/release/bin/unplug report shards/*/plain --out unplug-out/plain
      - name: Merge the guided shards
        if: ${{ !cancelled() }}
        run: build/release/bin/unplug report shards/*/guided --out unplug-out/guided
      - name: Say how to repeat a finding
        if: ${{ failure() && hashFiles('unplug-out/*/cases/*.case') != '' }}
        run: scripts/reproduce.sh --advertise "$GITHUB_RUN_ID" >>"$GITHUB_STEP_SUMMARY"
      - name: Keep only the inputs that add coverage
        if: ${{ !cancelled() }}
        run: |
          mkdir minimised
          build/asan/bin/engine_fuzzer -set_cover_merge=1 -use_counters=0 -max_len=65536 minimised unplug-out/guided/corpus
          rm -r unplug-out/guided/corpus
          mv minimised unplug-out/guided/corpus
      - uses: actions/cache/save@v5
        if: ${{ !cancelled() }}
        with:
          path: unplug-out/guided/corpus
          key: corpus-${{ github.run_id }}-${{ github.run_attempt }}
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: unplug-out
          path: |
            unplug-out
            !unplug-out/guided/corpus
          overwrite: true
