# Prints what parseTar reads: the names, the details, and whether this tar escapes odd bytes.
# tools.sh runs first. "$@" holds the options that choose members.
: "${with?}"

need_tar
if ! untar -t "$@"; then
	# BusyBox's xz lacks some filters, and calls such an archive corrupt.
	[ "$with" != xz ] || case $(xz --help 2>&1) in *BusyBox*) give_up;; esac
	exit 1
fi
printf '\0' && untar -tv "$@" && printf '\0' || exit
case $(tar --version 2>&1) in *GNU* | *bsdtar*) echo escaped;; esac
