#!/usr/bin/env bash
# Unpacks Debian 13 packages of other CPUs into the cache, and prints their prefix.
#   foreign_debian.sh NAME:ARCHITECTURE...
set -euo pipefail
# shellcheck source=tools/setup/common.sh
source "$(dirname "$0")/common.sh"

prefix=$cache/debian/$(fingerprint <<<"$*")

unpack() {
  local package architectures
  say "fetching $* from Debian into $prefix"
  mkdir -p "$prefix"
  cd "$prefix"
  architectures=$(IFS=, && echo "${*##*:}")
  open_debian13 deb "arch=$architectures"
  debian13 -o "APT::Architectures=$architectures" download "$@"
  for package in *.deb; do dpkg-deb --extract "$package" .; done
  rm -r apt ./*.deb
}

once "$prefix" unpack "$@"
echo "$prefix"
