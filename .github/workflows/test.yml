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
        run: |
          sudo apt-get update
          sudo apt-get install -y bubblewrap ffmpeg git-crypt git-lfs openssh-server tmux
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - if: runner.os == 'macOS'
        run: brew install ffmpeg git-crypt tmux
      - uses: mamba-org/setup-micromamba@v2
      - uses: actions/setup-go@v5
        with:
          go-version: stable
      - run: pipx install uv && pipx install poetry && npm install --global pnpm
      # The recordings of real agy belong to their sources, and these runners don't have them.
      - run: scripts/test
        env:
          WITHOUT_RECORDINGS: "1"
