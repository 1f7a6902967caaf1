#!/bin/sh
# Runs a Windows console program under Debian's Wine.
#   wine.sh PROGRAM ARGUMENT...
#
# A full prefix takes seconds to make, and a second to boot for each test. A
# console program needs only the system libraries and a view of the files, so
# each run gets a bare prefix of its own and starts in some 30 ms.
set -eu

WINEPREFIX=$(mktemp -d)
export WINEPREFIX WINEDLLOVERRIDES='wineboot.exe,winedbg.exe=d' WINEDEBUG="${WINEDEBUG:--all}"
export TMPDIR="$WINEPREFIX" # Where the prefix's server keeps its socket.
trap 'rm -rf "$WINEPREFIX" 2>/dev/null || rm -rf "$WINEPREFIX"' EXIT

mkdir -p "$WINEPREFIX/dosdevices" "$WINEPREFIX/drive_c/windows"
ln -s /usr/lib/x86_64-linux-gnu/wine/x86_64-windows "$WINEPREFIX/drive_c/windows/system32"
ln -s ../drive_c "$WINEPREFIX/dosdevices/c:"
ln -s / "$WINEPREFIX/dosdevices/z:"

# The server outlasts the program a little, and would complain that it cannot
# save the registry. If it does so during the removal, that takes two attempts.
/usr/lib/wine/wineserver64 -p1 >/dev/null 2>&1
/usr/lib/wine/wine64 "$@"
