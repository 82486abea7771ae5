# Prints one line with a letter for each name in "$@", without starting a process.
# The letters are those of tar -tv, and 0 for a name that is missing.
: "${dir?}"

for p; do
	p=$dir$p
	if [ -h "$p" ]; then printf l; elif [ -d "$p" ]; then printf d; elif [ -e "$p" ]; then printf %s -
	elif [ -d "${p%/*}" ] && [ ! -x "${p%/*}" ]; then printf '%s: Permission denied\n' "$p" >&2; exit 1
	else printf 0; fi
done
echo
