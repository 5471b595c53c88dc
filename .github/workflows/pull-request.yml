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
  test:
    runs-on: ubuntu-latest
    container: rust:1.95-bookworm
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - run: ci/test

  fuzz:
    runs-on: ubuntu-latest
    container: rust:1.95-bookworm
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - run: ci/fuzz --seconds 300 --seed "$GITHUB_RUN_ID" --out findings
      - if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: findings
          path: findings
