# Ends the session's Python, and removes its pipes. It needs pipes.sh.
: "${wait?}" "${dir?}"
connect && echo stop >&5 || wait=
[ -z "$wait" ] || read -r _ <&4
[ -z "$dir" ] || rm -rf "$dir"
exit 0
