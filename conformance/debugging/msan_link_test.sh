#!/bin/bash
# A program with MemorySanitizer must not link against a Weft without it.
set -euo pipefail

library=$1 attributes=$2
link() {
  clang-19 -x c -include "$attributes" "$@" -Wl,--gc-sections -o "$TEST_TMPDIR/program" - \
    -x none "$library" <<<'int main(void) { return 0; }' 2>&1
}

link -fsanitize=address
message=$(link -fsanitize=memory) && exit 1
grep weft_must_be_built_with_memory_sanitizer_too <<<"$message"
