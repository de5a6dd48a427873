#!/usr/bin/env bash
# Builds the static libraries of a release into /tmp/libraries, with the vcpkg that the workflow checked out. The
# manylinux image has few static libraries, and Homebrew's need the macOS that they were built on.
set -euo pipefail

case "$(uname -sm)" in
'Linux x86_64') triplet=x64-linux-release ;;
'Linux aarch64') triplet=arm64-linux-release ;;
'Darwin arm64') triplet=arm64-osx-release ;;
esac

if [ "$(uname)" = Linux ]; then
    dnf install -y -q zip unzip
    dnf module install -y -q nodejs:20
    pipx install ninja
    export VCPKG_FORCE_SYSTEM_BINARIES=1 PATH=$PATH:$HOME/.local/bin
fi

vcpkg/bootstrap-vcpkg.sh -disableMetrics
vcpkg/vcpkg install --triplet $triplet --host-triplet $triplet \
    'sqlite3[json1,math]' zlib xxhash 'pcre2[jit]' zstd brotli libdeflate 'libevent[thread]' nghttp2
ln -s "$PWD/vcpkg/installed/$triplet" /tmp/libraries
