# Finds what an action changed by comparing two lists of records. The function list_records prints one,
# as lines "KEY<tab>VALUE".
: "${entry?}"

# shellcheck disable=SC2034 # the scripts that follow use it
tab=$(printf '\t')

# list_before is for a kind's save, list_after for its acted, and differences for its state.
list_before() {
	command -v awk >/dev/null || { echo 'awk was not found' >&2; return 127; }
	mkdir -p "$entry/saved" && list_records >"$entry/saved/before"
}

# differences prints "KEY<tab>OLD<tab>NOW" for each record that is not as it was, with "-" for none.
# After list_after, only the records that the action changed count.
# shellcheck disable=SC2016 # the $ signs are awk's
differences() {
	records=$(list_records) || return
	records=$(printf '%s\n' "$records" | folder=$entry/saved awk -F '\t' -v OFS='\t' '
function shown(value) { return value == "" ? "-" : value }
BEGIN {
folder = ENVIRON["folder"]
while ((status = getline < (folder "/before")) > 0) { old[$1] = substr($0, length($1) + 2); known[$1] = 1 }
if (status < 0) { print "cannot read " folder "/before" >"/dev/stderr"; failed = 1; exit 1 }
while ((status = getline < (folder "/keys")) > 0) changed[$0] = 1
}
NF { now[$1] = substr($0, length($1) + 2); known[$1] = 1 }
END {
if (failed) exit 1
for (key in known) if ((status < 0 || key in changed) && old[key] != now[key]) print key, shown(old[key]), shown(now[key])
}') || return
	[ -z "$records" ] || printf '%s\n' "$records" | sort
}

# list_after KEYS notes which records the action changed, and forgets all others but those that the lines of KEYS name.
# shellcheck disable=SC2016 # the $ signs are awk's
list_after() {
	[ ! -e "$entry/saved/keys" ] || return 0
	found=$(differences) && printf '%s\n' "$found" "$1" | cut -f1 >"$entry/saved/new" && mv "$entry/saved/new" "$entry/saved/keys" &&
		awk -F '\t' 'NR == FNR { changed[$0] = 1; next } $1 in changed' "$entry/saved/keys" "$entry/saved/before" >"$entry/saved/new" && mv "$entry/saved/new" "$entry/saved/before"
}

# accept KEY gives up on a record, which then no longer counts as a difference.
accept() { { grep -vxF -e "$1" "$entry/saved/keys" || [ $? = 1 ]; } >"$entry/saved/new" && mv "$entry/saved/new" "$entry/saved/keys"; }
