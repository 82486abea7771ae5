# Prints the path of the first program in "$@" that exists.
# It walks PATH itself, because "command -v" would name the shell's built-ins.
set -f; IFS=:
found() { if [ -f "$1" ] && [ -x "$1" ]; then printf %s "$1"; exit; fi; }
for name; do
	case $name in
	*/*) found "$name";;
	*) for dir in $PATH; do found "$dir/$name"; done;;
	esac
done
