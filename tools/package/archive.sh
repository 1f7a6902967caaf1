#!/usr/bin/env bash
# Archives objects with Abseil's symbols renamed, so that the result neither
# needs a user's Abseil nor meets it. Making them local would not do: the
# linker merges inline functions by name whatever their binding.
#   archive.sh AR NM OBJCOPY OBJDUMP OUTPUT OBJECT...
set -euo pipefail
ar=$1 nm=$2 objcopy=$3 objdump=$4 output=$5
shift 5

renames=$output.renames
trap 'rm -f "$renames" "$renames.sections"' EXIT
# Mangled names stay well formed: the namespace becomes weft_absl.
rename='h; s/4absl/9weft_absl/g; s/Absl/Weft/g; x; G'

"$ar" qcD "$output" "$@"
"$nm" --format=just-symbols "$output" 2>/dev/null | sort -u |
  sed -nE "/4absl|Absl/ { $rename; s/\n/ /p }" >"$renames"
# In COFF, the unwind tables of inline functions are merged by section name.
"$objdump" --section-headers --wide "$output" | awk '$2 ~ /\$.*(4absl|Absl)/ { print $2 }' | sort -u |
  sed -E "$rename; s/\n/=/; s/^/--rename-section /" >"$renames.sections"
"$objcopy" --enable-deterministic-archives --redefine-syms="$renames" "@$renames.sections" "$output"
"$ar" sD "$output"
