#!/usr/bin/env bash
# Installs conda-forge packages into the cache, and prints their prefix.
#   conda.sh NAME=VERSION...
set -euo pipefail
# shellcheck source=tools/setup/common.sh
source "$(dirname "$0")/common.sh"

prefix=$cache/conda/${1%%=*}-$(fingerprint <<<"$*")

create() {
  command -v micromamba >/dev/null || die "install micromamba, which is needed to fetch $*"
  say "installing $* from conda-forge into $prefix"
  micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@" >/dev/null
}

once "$prefix" create "$@"
echo "$prefix"
