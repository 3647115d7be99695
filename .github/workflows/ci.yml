name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-latest
    # The script takes Chromium and DNAcopy from Debian's packages, and this image has Debian and Rust.
    container: rust:bookworm
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - run: rustup component add clippy rustfmt
      - run: apt-get update && apt-get install -y python3-venv
      - run: bash .ci/run
