name: ClusterFuzzLite

on:
  pull_request:
    paths: ["backend/**", "verifier/**", "emulator-tests/**", "fuzz/**", ".clusterfuzzlite/**"]

permissions:
  contents: read
  actions: read

jobs:
  fuzz:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: google/clusterfuzzlite/actions/build_fuzzers@v1
        with:
          language: rust
          github-token: ${{ secrets.GITHUB_TOKEN }}
          # The check looks for a sanitizer, and the targets are built on stable Rust without one.
          bad-build-check: false
      - uses: google/clusterfuzzlite/actions/run_fuzzers@v1
        with:
          language: rust
          github-token: ${{ secrets.GITHUB_TOKEN }}
          mode: code-change
          fuzz-seconds: 600
