# Defines untar and unpack for the archive at $a.
: "${a?}" "${no_tool?}"

unset TAR_OPTIONS UNZIP UNZIPOPT
# Not every tar can pick the decompressor, so the archive's first bytes do.
case $(od -An -tx1 -N4 "$a") in
' 1f 8b'*) with=gzip;;
' 42 5a 68 3'*) with=bzip2;;
' fd 37 7a 58') with=xz;;
' 28 b5 2f fd') with=zstd;;
' 5d 00 00 '*) with=lzma;;
*) with=;;
esac
untar() {
	[ -n "$with" ] || { tar "$@" -f "$a"; return; }
	# Either side of the pipe reports its failure on descriptor 3, so that tar's success cannot hide the decompressor's failure.
	{ failed=$({ { $with -dc <"$a" || echo 1 >&3; } | { tar "$@" -f - || echo 1 >&3; cat >/dev/null; } >&4; } 3>&1); } 4>&1
	[ -z "$failed" ]
}
has() { command -v "$1" >/dev/null; }
unpack() { if has unzip; then LC_ALL=C.UTF-8 unzip "$@"; else busybox unzip "$@"; fi; }

# need_tar and need_unzip exit if the host cannot read the archive, and print a last line with the tools that it has.
give_up() {
	echo
	for tool in tar gzip; do ! has $tool || printf '%s ' $tool; done
	exit "$no_tool"
}
need_tar() { { has tar && has "${with:-tar}"; } || give_up; }
need_unzip() {
	has unzip || busybox --list 2>/dev/null | grep -qx unzip || give_up
	# Only these two methods are in every unzip.
	if unpack -v "$a" 2>/dev/null | grep -E '^ *[0-9]+ +[^ ]+ +[0-9]+ +-?[0-9]+% ' | grep -qvE '^ *[0-9]+ +(Stored|Defl)'; then give_up; fi
}
