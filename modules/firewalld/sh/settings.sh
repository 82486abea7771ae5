# The kind of all of firewalld's settings: its folder, and what the zones have in force. A reload drops what is only in force.
: "${entry?}"

# Prints "ZONE OPTION VALUE" for each setting in force.
in_force() {
	zones=$(firewall-cmd --list-all-zones) || return
	printf '%s\n' "$zones" | awk '
/^[^ \t]/ { zone = $1; next }
/^ / {
option = $1
sub(/s?:$/, "", option)
if (option == "rich") option = "rich-rule"
else if (option ~ /^(masquerade|forward|icmp-block-inversion)$/) { if ($2 == "yes") print zone, option }
else if ($1 ~ /s:$/) for (i = 2; i <= NF; i++) print zone, option, $i
next
}
NF { sub(/^\t/, ""); print zone, option, $0 }' | sort
}

check() { firewall-cmd --state >/dev/null && ls /etc/firewalld >/dev/null; }

save() { mkdir "$entry/saved" && cp -a /etc/firewalld "$entry/saved/folder" && in_force >"$entry/saved/in-force"; }

# Interfaces come and go with containers and networks, and firewalld makes the .old files and its empty folders as it likes.
state() {
	settings=$(in_force) && sums=$(find /etc/firewalld/ -type f ! -name '*.old' -exec cksum {} +) || return
	printf '%s\n' "$settings" "$sums" | sed '/^[^ ]* interface /d' | sort | cksum
}

# change VERB reads settings, and adds or removes each.
change() {
	while read -r zone option value; do
		case $1:$option in
		add:interface) firewall-cmd --zone="$zone" --change-interface="$value" || cannot "the zone of the interface $value" ;;
		remove:interface) ;;
		*) firewall-cmd --zone="$zone" "--$1-$option${value:+=$value}" || return ;;
		esac </dev/null
	done
}

restore() {
	cp -a "$entry/saved/folder/." /etc/firewalld/ && cd /etc/firewalld || return
	find . -depth ! -name . | while IFS= read -r path; do
		[ -e "$entry/saved/folder/$path" ] || [ -h "$entry/saved/folder/$path" ] || rm -rf "./$path" || exit
	done || return
	firewall-cmd --reload && in_force >"$entry/reloaded" || return
	comm -13 "$entry/saved/in-force" "$entry/reloaded" | change remove && comm -23 "$entry/saved/in-force" "$entry/reloaded" | change add
}
