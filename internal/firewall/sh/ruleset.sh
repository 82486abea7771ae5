# Keeps and puts back all tables, whatever changes them: a command, a service, a boot. $nftables and $rules are the scripts of the two kinds.
: "${nftables?}" "${rules?}"

# with KIND SUBJECT FUNCTION calls a function of a kind.
with() {
	subject=$2 entry="firewall/$1 $(printf %s "$2" | tr / :)"
	(
		if [ "$1" = nftables ]; then eval "$nftables"; else eval "$rules"; fi
		"$3"
	) </dev/null
}

# firewalld would not know of a change to its table.
list_nft_tables() { tables=$(nft list tables 2>/dev/null) && printf '%s\n' "$tables" | sed -n '/ firewalld$/d; s/^table /nftables /p'; }

# A table that cannot be kept has no file "before", and is left alone.
keep_table() { mkdir "$entry" && (check) && (save) && before=$(state) && echo "$before" >"$entry/before"; }

keep_all() {
	mkdir firewall && true >firewall/tables || return
	[ -O / ] || return 0
	{
		list_nft_tables && true >firewall/nft-answered
		for program in iptables ip6tables; do
			tables=$("$program-save") && printf '*filter\n%s\n' "$tables" | sed -n "s/^\\*/rules $program /p"
		done
	} 2>/dev/null | sort -u >firewall/tables || return
	while read -r kind table; do with "$kind" "$table" keep_table; done <firewall/tables >/dev/null 2>&1
	return 0
}

# A table without an entry is new.
put_back_table() {
	before=missing
	[ ! -d "$entry" ] || { read -r before <"$entry/before"; } 2>/dev/null || return 0
	[ "$(state 2>/dev/null)" != "$before" ] || return 0
	if said=$(restore 2>&1); then echo "restored $kind $subject"; else echo "failed $kind $subject: $(printf %s "$said" | tr '\n' ' ')"; fi
}

# iptables comes last, as its tables may be those of nft too.
put_back_all() {
	{
		cat firewall/tables
		[ ! -e firewall/nft-answered ] || list_nft_tables
	} | sort -u | while read -r kind table; do with "$kind" "$table" put_back_table; done
}
