name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, platform: linux-x86_64 }
          - { runner: ubuntu-24.04-arm, platform: linux-aarch64 }
          - { runner: macos-15, platform: macos-arm64 }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/checkout@v5
        with:
          repository: microsoft/vcpkg
          ref: "2025.06.13"
          path: vcpkg
          persist-credentials: false

      - name: Build and try the wheel
        run: pipx run --spec 'cibuildwheel==4.3.5' cibuildwheel --output-dir dist

      - name: Pack the wheel's stripped binary on its own
        env:
          PLATFORM: ${{ matrix.platform }}
        run: |
          unzip -j dist/*.whl '*.data/scripts/anyprof' -d standalone
          cp LICENSE NOTICE standalone
          standalone/anyprof --version
          tar -czf "dist/anyprof-$PLATFORM.tar.gz" -C standalone anyprof LICENSE NOTICE

      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: dist/*

  publish:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum anyprof* >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --generate-notes anyprof* SHA256SUMS
