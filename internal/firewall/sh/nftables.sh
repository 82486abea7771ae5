# The kind of a table of nft. The subject is its family and its name.
: "${subject?}" "${entry?}"

exists() {
	tables=$(nft list tables) || exit
	printf '%s\n' "$tables" | grep -qxF "table $subject"
}
listing() { nft --stateless "$@" list table "${subject% *}" "${subject#* }"; }
# One transaction, so no packet meets half a table. Only what exists can be deleted.
replacing() { printf 'add table %s\ndelete table %s\n%s\n' "$subject" "$subject" "$1"; }

check() {
	exists || return 0
	text=$(listing 2>&1) || { printf '%s\n' "$text" >&2; return 1; }
	case $text in
	*'is managed by iptables-nft'*) echo "the table $subject has rules of iptables, which nft could not put back" >&2; return 1 ;;
	esac
	replacing "$text" | nft --check -f -
}

save() { ! exists || listing >"$entry/saved"; }

# Without the elements of sets, which rules and daemons add all the time.
state() {
	exists || { echo missing; return; }
	text=$(listing --terse) && printf '%s\n' "$text" | cksum
}

restore() {
	text=
	[ ! -e "$entry/saved" ] || text=$(cat "$entry/saved") || return
	replacing "$text" | nft -f -
}
