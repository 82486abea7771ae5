# Functions that read files. Reading a pipe or a device could hang, so each makes sure of a regular file.
# shellcheck disable=SC2317 # the request calls them
: "${mark?}"

regular() { [ -f "$1" ] || { printf '%s is gone, or is no longer a regular file\n' "$1" >&2; return 1; }; }
# first PATH BYTES
first() { regular "$1" && head -c "$2" <"$1"; }
# blocks PATH SIZE SKIP COUNT
blocks() { regular "$1" && dd if="$1" bs="$2" skip="$3" count="$4"; }
# joined PATH... prints nothing unless all are regular files.
joined() { for p; do [ -f "$p" ] || return; done; cat "$@" 2>/dev/null; }
# marked PATH BYTES is first for one file of many. $mark, the status and a semicolon follow it.
marked() { first "$@" 2>/dev/null; printf '%s%s;' "$mark" $?; }
# checksum prints cksum's line for its input or, on a host without cksum, its SHA-256.
checksum() { if command -v cksum >/dev/null; then cksum; else sha256sum; fi; }
