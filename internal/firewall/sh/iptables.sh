# The kind of a table of iptables. The subject is the program and the table's name.
: "${subject?}" "${entry?}"

# Without comments and counters, which change all the time.
listing() {
	text=$("${subject% *}-save" -t "${subject#* }") || return
	case $text in
	*"# Table \`${subject#* }' is incompatible"*) echo "the table ${subject#* } has rules that only nft can show" >&2; return 1 ;;
	esac
	printf '%s\n' "$text" | sed '/^#/d; /^:/s/\[[0-9]*:[0-9]*\]$/[0:0]/'
}

check() { listing >/dev/null; }
save() { listing >"$entry/saved"; }
state() { text=$(listing) && printf '%s\n' "$text" | cksum; }

# It replaces the one table, in one transaction. Before 1.6.2 it cannot wait for the lock.
restore() { "${subject% *}-restore" --wait <"$entry/saved" 2>/dev/null || "${subject% *}-restore" <"$entry/saved"; }
