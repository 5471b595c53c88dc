name: Nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  campaign:
    runs-on: ubuntu-latest
    container: rust:1.95-bookworm
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v4
      - run: ci/fuzz --seconds 3600 --seed "$GITHUB_RUN_ID" --shard ${{ matrix.shard }}/4 --out findings
      - if: failure() || cancelled()
        uses: actions/upload-artifact@v4
        with:
          name: findings-${{ matrix.shard }}
          path: findings

  mutation:
    runs-on: ubuntu-latest
    container: rust:1.95-bookworm
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - run: ci/setup
      - run: cargo build --locked --release --bin lockstep
      - run: ci/mutate --thorough --seconds 3600 --seed "$GITHUB_RUN_ID" --out findings
      - if: failure() || cancelled()
        uses: actions/upload-artifact@v4
        with:
          name: mutants
          path: findings

  rules:
    runs-on: ubuntu-latest
    container: rust:1.95-bookworm
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - run: ci/prove-rules

  libfuzzer:
    runs-on: ubuntu-latest
    container: rust:1.95-bookworm
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        target:
          - execute_aarch64
          - execute_mips
          - execute_mipsel
          - validate_steps
          - parse_ir
          - parse_mir
          - parse_rules
    steps:
      - uses: actions/checkout@v4
      # A cache entry cannot change, so each run saves a new one and starts from the latest.
      - uses: actions/cache/restore@v4
        with:
          path: fuzz/corpus
          key: corpus-${{ matrix.target }}-${{ github.run_id }}
          restore-keys: corpus-${{ matrix.target }}-
      - run: ci/libfuzzer 1800 ${{ matrix.target }}
      - if: always()
        uses: actions/cache/save@v4
        with:
          path: fuzz/corpus
          key: corpus-${{ matrix.target }}-${{ github.run_id }}
      - if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: artifacts-${{ matrix.target }}
          path: fuzz/artifacts
