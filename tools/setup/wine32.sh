#!/usr/bin/env bash
# Unpacks Debian 12's 32-bit Wine into the cache, and prints its prefix.
# Installing it would add the i386 architecture to the system, with hundreds of
# libraries. For a console program, the package libc6-i386 is enough.
#   wine32.sh PACKAGE...
set -euo pipefail
# shellcheck source=tools/setup/common.sh
source "$(dirname "$0")/common.sh"

prefix=$cache/debian/wine32-$(fingerprint <<<"$*")

unpack() {
  local package
  say "fetching $* from Debian into $prefix"
  mkdir -p "$prefix"
  cd "$prefix"
  open_debian bookworm deb arch=i386
  private_apt -o APT::Architectures=i386 download "$@"
  for package in *.deb; do dpkg-deb --extract "$package" .; done
  rm -r apt ./*.deb
  # Installing libwine would do this.
  cp usr/i686-w64-mingw32/lib/zlib1.dll usr/lib/i386-linux-gnu/wine/i386-windows
}

once "$prefix" unpack "$@"
echo "$prefix"
