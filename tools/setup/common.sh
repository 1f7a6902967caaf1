# shellcheck shell=bash
# Sourced by the set-up scripts.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
cache=${WEFT_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/weft}
keyring=/usr/share/keyrings/debian-archive-keyring.gpg
export root cache

say() { echo "weft: $*" >&2; }

die() {
  say "$@"
  exit 1
}

# once FOLDER COMMAND...: fills FOLDER by running COMMAND, unless that has
# been done. An interrupted attempt starts over, and concurrent ones wait.
once() {
  local folder=$1
  shift
  [[ -e $folder/.complete ]] && return
  mkdir -p "$(dirname "$folder")"
  (
    flock 9
    [[ -e $folder/.complete ]] && exit
    rm -rf "$folder"
    "$@" >&2
    touch "$folder/.complete"
  ) 9>"$folder.lock"
}

# Prints those of the named Debian packages that are not installed.
missing_packages() {
  local package
  for package; do
    [[ $(dpkg-query --show --showformat '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
      echo "$package"
  done
}

# Prints a short name for its standard input.
fingerprint() { sha256sum | cut -c1-12; }

# open_debian13 TYPE [OPTION]: reads Debian 13's signed index into ./apt, for
# `debian13`. That state is private, so the system's is untouched and root is
# not needed. The arguments are as in sources.list.
open_debian13() { open_debian trixie "$@"; }

# open_debian SUITE TYPE [OPTION]: the same for any release.
open_debian() {
  local mirror suite=$1
  shift
  # shellcheck disable=SC2016 # apt expands the field.
  mirror=${DEBIAN_MIRROR:-$(apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep -v security | sed -n 1p)}
  mkdir -p apt/{lists/partial,cache,none}
  echo "$1 [signed-by=$keyring ${2-}] $mirror $suite main" >apt/sources.list
  private_apt --error-on=any update || die "cannot read the index of Debian $suite; set DEBIAN_MIRROR"
}

debian13() { private_apt "$@"; }

# Runs apt-get on the index that was opened.
private_apt() {
  apt-get -qq -o "Dir::State::Lists=$PWD/apt/lists" -o "Dir::Cache=$PWD/apt/cache" \
    -o "Dir::Etc::SourceList=$PWD/apt/sources.list" -o "Dir::Etc::SourceParts=$PWD/apt/none" \
    -o "APT::Sandbox::User=$(id -un)" "$@"
}
