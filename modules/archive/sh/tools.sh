# Defines untar and unpack for the archive at $a.
: "${a?}"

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
	command -v $with >/dev/null || { echo "$with is not installed on the host" >&2; return 1; }
	# Either side of the pipe reports its failure on descriptor 3, so that tar's success cannot hide the decompressor's failure.
	{ failed=$({ { $with -dc <"$a" || echo 1 >&3; } | { tar "$@" -f - || echo 1 >&3; cat >/dev/null; } >&4; } 3>&1); } 4>&1
	[ -z "$failed" ]
}
unpack() {
	if command -v unzip >/dev/null; then LC_ALL=C.UTF-8 unzip "$@"
	elif command -v busybox >/dev/null; then busybox unzip "$@"
	else echo 'unzip is not installed on the host' >&2; return 1; fi
}
