# shellcheck shell=bash
# Sourced by the set-up scripts.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
cache=${WEFT_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/weft}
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
