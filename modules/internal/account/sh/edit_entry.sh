# edit_entry FILE NAME EDITS sets fields of NAME's entry in a file such as /etc/passwd. EDITS is
# "FIELD:TEXT:FIELD:TEXT...", and no edits remove the entry. As with BusyBox's own tools, the new
# file is written as FILE+, and whoever makes that holds the lock.
# shellcheck disable=SC2016 # $0 and $(...) are awk's fields
edit_entry() (
	file=$(readlink -f "$1") || exit
	[ -w "$file" ] || { echo "$1: Permission denied" >&2; exit 1; }
	umask 077
	tries=1
	until fault=$( (set -C; : >"$file+") 2>&1); do
		[ $tries -lt 4 ] || { echo "$1 cannot be locked: $fault" >&2; exit 1; }
		tries=$((tries + 1)); sleep 1
	done
	trap 'rm -f "$file+"' EXIT; trap 'exit 1' HUP INT TERM
	others='index($0, ENVIRON["name"] ":") != 1 { print; next }'
	entry='{ found = 1; n = split(ENVIRON["edits"], edit, ":"); for (i = 1; i < n; i += 2) $(edit[i] + 0) = edit[i + 1]; if (n) print }'
	text=$(name=$2 edits=$3 awk -F: -v OFS=: "$others $entry END { exit !found }" "$file") || { echo "$1 has no entry for $2" >&2; exit 1; }
	# cat notices a full disk, which BusyBox's awk may not.
	cat >"$file+" <<END || exit
$text
END
	chown "$(stat -c %u:%g "$file")" "$file+" && chmod "$(stat -c %a "$file")" "$file+" && sync "$file+" && mv -f "$file+" "$file" || exit
	trap - EXIT
)
