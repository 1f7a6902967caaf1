#!/bin/sh
# Runs a Windows console program under Debian's Wine.
#   wine.sh PROGRAM ARGUMENT...
#
# For a 32-bit program, WINE32 names the folder that tools/setup/wine32.sh prints.
#
# A full prefix takes seconds to make, and a second to boot for each test. A
# console program needs only the system libraries and a view of the files, so
# each run gets a bare prefix of its own and starts in some 30 ms.
set -eu

if [ -n "${WINE32:-}" ]; then
  export WINEARCH=win32 WINELOADER="$WINE32/usr/lib/wine/wine" WINESERVER="$WINE32/usr/lib/wine/wineserver32"
  libraries=$WINE32/usr/lib/i386-linux-gnu/wine/i386-windows
else
  export WINELOADER=/usr/lib/wine/wine64 WINESERVER=/usr/lib/wine/wineserver64
  libraries=/usr/lib/x86_64-linux-gnu/wine/x86_64-windows
fi

WINEPREFIX=$(mktemp -d)
export WINEPREFIX WINEDLLOVERRIDES='wineboot.exe,winedbg.exe=d' WINEDEBUG="${WINEDEBUG:--all}"
export TMPDIR="$WINEPREFIX" # Where the prefix's server keeps its socket.
trap 'rm -rf "$WINEPREFIX" 2>/dev/null || rm -rf "$WINEPREFIX"' EXIT

mkdir -p "$WINEPREFIX/dosdevices" "$WINEPREFIX/drive_c/windows"
ln -s "$libraries" "$WINEPREFIX/drive_c/windows/system32"
ln -s ../drive_c "$WINEPREFIX/dosdevices/c:"
ln -s / "$WINEPREFIX/dosdevices/z:"

# The server outlasts the program a little, and would complain that it cannot
# save the registry. If it does so during the removal, that takes two attempts.
"$WINESERVER" -p1 >/dev/null 2>&1
"$WINELOADER" "$@"
