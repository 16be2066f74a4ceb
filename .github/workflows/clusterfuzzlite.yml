name: ClusterFuzzLite

on:
  pull_request:

permissions:
  actions: read
  contents: read

jobs:
  fuzz:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      # Without the checkout, base_os_version in .clusterfuzzlite/project.yaml is not read.
      - uses: actions/checkout@v5
      - uses: google/clusterfuzzlite/actions/build_fuzzers@v1
        with:
          language: c++
          sanitizer: address
          github-token: ${{ secrets.GITHUB_TOKEN }}
      - uses: google/clusterfuzzlite/actions/run_fuzzers@v1
        with:
          mode: code-change
          sanitizer: address
          fuzz-seconds: 600
          github-token: ${{ secrets.GITHUB_TOKEN }}
