#!/usr/bin/env bash
# Installs those of the named Debian packages that are missing.
#   debian.sh PACKAGE...
set -euo pipefail
# shellcheck source=tools/setup/common.sh
source "$(dirname "$0")/common.sh"

command -v dpkg-query >/dev/null || die "this needs Debian 12, or its packages' equivalents and Bazel run by hand: $*"

mapfile -t missing < <(missing_packages "$@")
((${#missing[@]})) || exit 0

as_root=()
if ((EUID != 0)); then
  as_root=(sudo)
  [[ -t 0 ]] || as_root+=(--non-interactive)
  "${as_root[@]}" true 2>/dev/null || die "run as root: apt-get install ${missing[*]}"
fi
say "installing ${missing[*]} with apt-get"
apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
{ "${apt[@]}" update && "${apt[@]}" install --no-install-recommends "${missing[@]}"; } >/dev/null ||
  die "apt-get failed; install ${missing[*]}"
