#!/usr/bin/env bash
# Installs Zig from conda-forge, as a Clang that comes with the C libraries of
# other systems. Prints a prefix whose bin/ has TARGET-cc and TARGET-c++.
#   zig.sh zig=VERSION
#
# The first link for a target compiles its libraries, which takes minutes.
set -euo pipefail
# shellcheck source=tools/setup/common.sh
source "$(dirname "$0")/common.sh"

zig=$("$root/tools/setup/conda.sh" "$@")
prefix=$cache/zig/$({ cat "$0" && echo "$zig"; } | fingerprint)

# Zig compiles those libraries anew for each level of optimization, and adds
# a sanitizer unless told otherwise.
write_drivers() {
  local target driver
  mkdir -p "$prefix/bin"
  ln -s "$zig/lib/zig" "$prefix/lib"
  for target in x86_64-linux-musl aarch64-macos x86_64-freebsd; do
    for driver in cc c++; do
      cat >"$prefix/bin/$target-$driver" <<END
#!/bin/sh
export ZIG_GLOBAL_CACHE_DIR="$zig/cache" ZIG_LOCAL_CACHE_DIR="$zig/cache"
exec "$zig/bin/zig" $driver -target $target -O2 -fno-sanitize=undefined "\$@"
END
    done
  done
  for driver in ar ranlib; do
    printf '#!/bin/sh\nexec "%s" %s "$@"\n' "$zig/bin/zig" "$driver" >"$prefix/bin/zig-$driver"
  done
  chmod +x "$prefix"/bin/*
}

once "$prefix" write_drivers
echo "$prefix"
