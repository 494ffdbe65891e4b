name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install -y ffmpeg openssh-server tmux
      - if: runner.os == 'macOS'
        run: brew install ffmpeg tmux
      # The recordings of real agy belong to their sources, and these runners don't have them.
      - run: scripts/test
        env:
          WITHOUT_RECORDINGS: "1"
