#!/bin/bash
# Where a sanitizer would misjudge an uninstrumented Weft, linking must fail.
set -euo pipefail

library=$1

# link COMPILER SANITIZER HEADER
link() {
  "$1" -std=c++20 "-fsanitize=$2" -Iinclude -include "weft/$3" -o "$TEST_TMPDIR/program" \
    -x c++ - -x none -Wl,--gc-sections "$library" <<<'int main() {}' 2>&1
}

refused() {
  local message
  message=$(link "$@") && return 1
  grep "must_be_built_with_$2_sanitizer_too" <<<"$message"
}

link clang++-19 thread sce_fiber.h
refused clang++-19 memory sce_fiber.h
refused clang++-19 thread sync.h
refused g++ thread sync.h
