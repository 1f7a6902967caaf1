#!/bin/bash
# Runs a program under memcheck, and fails at any error, leak or warning.
set -euo pipefail

log=$(mktemp "$TEST_TMPDIR/memcheck.XXXXXX")
# --quiet would also hide the warning about a client that switches stacks.
if ! valgrind --error-exitcode=99 --leak-check=full --errors-for-leak-kinds=definite \
  --fair-sched=yes --log-file="$log" "$@" || grep -qi warning "$log"; then
  cat "$log" >&2
  exit 1
fi
