# A tag such as v0.1.0 builds the command and the wheel on each system, and attaches them to a draft release.
name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-22.04, name: linux-x86_64 }
          - { os: ubuntu-22.04-arm, name: linux-aarch64 }
          - { os: macos-14, name: macos-aarch64 }
          - { os: windows-2022, name: windows-x86_64, suffix: .exe }
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: rustup toolchain install 1.100 --profile minimal && rustup default 1.100
      - run: cargo build --release --locked
      - name: Pack the command
        env:
          NAME: flatwater-${{ github.ref_name }}-${{ matrix.name }}
        run: |
          mkdir dist "$NAME"
          cp target/release/flatwater${{ matrix.suffix }} README.md LICENSE-* "$NAME"
          "$NAME/flatwater" generate man > "$NAME/flatwater.1"
          test "$("$NAME/flatwater" count examples/orders.csv)" = 12
          tar -czf "dist/$NAME.tar.gz" "$NAME"
      - run: pip install maturin && maturin build --release --locked --manifest-path python/Cargo.toml --out dist
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.name }}
          path: dist

  draft:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: sha256sum -- * > "$RUNNER_TEMP/SHA256SUMS" && gh release create "$GITHUB_REF_NAME" --draft -- * "$RUNNER_TEMP/SHA256SUMS"
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
