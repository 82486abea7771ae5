# Prints what parseTar reads: the names, the details, and whether this tar escapes odd bytes.
# tools.sh runs first. "$@" holds the options that choose members.
untar -t "$@" && printf '\0' && untar -tv "$@" && printf '\0' || exit
case $(tar --version 2>&1) in *GNU* | *bsdtar*) echo escaped;; esac
