#!/usr/bin/env bash
# Makes a stand-in for Microsoft's SDK in the cache, and prints its prefix.
# README.md describes it.
#   install.sh zig=VERSION
set -euo pipefail
shopt -s inherit_errexit
# shellcheck source=tools/setup/common.sh
source "$(dirname "$0")/../../../tools/setup/common.sh"

here=$root/platforms/clang-cl/sdk
prefix=$cache/msvc-sdk/$({ echo "$*" && cat "$here"/{install.sh,include/*,src/*}; } | fingerprint)
readonly wine_headers=/usr/include/wine/wine wine_libraries=/usr/lib/x86_64-linux-gnu/wine/x86_64-windows
readonly libcxx_sources=(
  algorithm atomic barrier call_once charconv chrono condition_variable condition_variable_destructor
  error_category exception functional future hash ios ios.instantiations iostream locale memory mutex
  mutex_destructor new new_handler new_helpers optional random regex shared_mutex stdexcept string system_error
  thread typeinfo variant vector verbose_abort ryu/{d2fixed,d2s,f2s} support/win32/{locale_win32,support,thread_win32}
)

copy_headers() {
  mkdir -p include
  cp -r "$libcxx/include" include/c++
  cp -r "$here/include" include/additions
  cp -r "$wine_headers"/{msvcrt,windows} include
  # Clang 19 has this function built in.
  sed -i '/^#define InterlockedCompareExchange128 /,+2s/ && !defined(__clang__)//' include/windows/winnt.h
  # Microsoft's name for the field.
  sed -i '/_EXCEPTION_REGISTRATION_RECORD \*Prev/s/Prev/Next/' include/windows/winnt.h
  # Each module has its own atexit.
  sed -i '/__cdecl atexit/s/_ACRTIMP//' include/msvcrt/stdlib.h
  # Microsoft has neither, so nothing may come to depend on them.
  rm include/msvcrt/{unistd.h,dirent.h}
  sed -i '1i #include <libcxx_settings.h>' include/c++/__config
}

write_program() { # NAME WORD...
  printf '#!/bin/sh\nLIB="%s" exec%s "$@"\n' "$prefix/lib" "$(printf ' "%s"' "${@:2}")" >"bin/$1"
  chmod +x "bin/$1"
}

write_programs() {
  local folder flags=(--target=x86_64-pc-windows-msvc -fuse-ld=lld)
  # libc++ must come before Clang's own headers, and the C library after them.
  flags+=(-Xclang -isystem -Xclang "$prefix/include/c++")
  for folder in additions msvcrt windows; do
    flags+=(-Xclang -internal-isystem -Xclang "$prefix/include/$folder")
  done
  flags=(--start-no-unused-arguments "${flags[@]}" --end-no-unused-arguments)
  mkdir bin
  write_program clang /usr/bin/clang-19 "${flags[@]}"
  write_program clang-cl /usr/bin/clang-cl-19 "${flags[@]}"
  write_program lld-link /usr/bin/lld-link-19
  write_program llvm-lib /usr/bin/llvm-lib-19
}

import_library() { # DLL [PATTERN]
  {
    echo "LIBRARY $1.dll EXPORTS"
    # Each module has its own of these, in src/.
    llvm-readobj-19 --coff-exports "$wine_libraries/$1.dll" | sed -n 's/^  Name: \(..*\)/\1/p' |
      grep -vxE 'atexit|__chkstk' | grep -E "${2:-.}"
  } >"$1.def"
  llvm-dlltool-19 -m i386:x86-64 -d "$1.def" -l "lib/$1.lib"
}

# Names the libraries as Microsoft does, so that a compiler's defaults find them.
make_libraries() {
  local dll name
  mkdir -p lib objects/{libcxx,runtime}
  for dll in advapi32 dbghelp kernel32 shlwapi ucrtbase vcruntime140; do import_library $dll; done
  import_library msvcp140 '__ExceptionPtr[^R]'
  (
    cd objects/libcxx
    for name in "${libcxx_sources[@]}"; do echo "$libcxx/src/$name.cpp"; done |
      xargs -d '\n' -n 4 -P "$(nproc)" "${compile[@]}" -w -D_LIBCPP_BUILDING_LIBRARY "-I$libcxx/src" \
        "-I$libcxx/libc" -DLIBC_NAMESPACE=llvm_libc
  )
  (cd objects/runtime && "${compile[@]}" -Wall -Wextra -Werror "$here"/src/*.{cc,S})
  bin/llvm-lib /out:lib/msvcrt.lib objects/*/*.o lib/{kernel32,ucrtbase,vcruntime140,msvcp140}.lib
  bin/llvm-lib /out:lib/oldnames.lib /llvmlibempty /ignore:emptyoutput
  rm -r objects ./*.def
}

assemble() {
  [[ -d $wine_headers ]] || die "install Wine's headers: apt-get install libwine-dev"
  libcxx=$("$root/tools/setup/conda.sh" "$@")/lib/zig/libcxx
  compile=("$prefix/bin/clang" -c -std=c++20 -fms-runtime-lib=dll -ffunction-sections)
  say "making headers and libraries for the MSVC ABI in $prefix"
  mkdir -p "$prefix"
  cd "$prefix"
  copy_headers
  write_programs
  make_libraries
}

once "$prefix" assemble "$@"
echo "$prefix"
