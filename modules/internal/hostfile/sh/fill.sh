# Writes what the function contents prints to the new file $t, and checks it against $sum, if there is one.
: "${t?}" "${hasher?}" "${sum?}"

# Starting processes is most of what a small file costs, so the shell itself writes.
# If that fails, cat tries again, because dash does not say why a write failed.
(umask 077; set -C; contents >"$t") 2>/dev/null || (rm -f "$t"; umask 077; set -C; contents 2>/dev/null | cat >"$t") || exit
[ -z "$sum" ] || case $($hasher <"$t") in "$sum"*) ;; *) echo 'the contents did not arrive whole' >&2; exit 1;; esac
