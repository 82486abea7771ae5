# The part of undo.sh for apk. A STATE is a version or "none", and then the package's entry in /etc/apk/world, if it has one.
# apk fetches only what its indexes have, so no file is kept.
: "${entry?}" "${tab?}"

# shellcheck disable=SC2034 # undo.sh uses it
copy_suffixes=.apk-new

# shellcheck disable=SC2016 # the $ signs are awk's
list_packages() {
	awk '
FILENAME ~ /world$/ { for (i = 1; i <= NF; i++) { name = $i; sub(/[@=<>~].*/, "", name); world[name] = " " $i; known[name] = 1 }; next }
/^P:/ { name = substr($0, 3); known[name] = 1 }
/^V:/ { version[name] = substr($0, 3) }
END { for (name in known) print name "\t" (name in version ? version[name] : "none") world[name] }' /etc/apk/world /lib/apk/db/installed
}

# shellcheck disable=SC2016 # the $ signs are awk's
list_files() {
	awk -v names=" $* " '
/^P:/ { wanted = index(names, " " substr($0, 3) " ") }
/^F:/ { folder = substr($0, 3) }
/^R:/ && wanted { print "/" folder "/" substr($0, 3) }' /lib/apk/db/installed
}
list_configuration() { list_files "$@" | grep '^/etc/' | grep -v '^/etc/init\.d/'; }

names_in() { sed -n -e 's/^([ 0-9/]*) [A-Za-z]* \([^ @]*\).*/\1/p' -e '/^[^ ]*$/p'; }

purges_data() { return 1; }

versions_in() { case $1 in none*) ;; *) printf '%s\n' "${1%% *}";; esac; }

# shellcheck disable=SC2016 # the $ signs are awk's
can_fetch() {
	apk policy "$1" | awk -v line="  $2:" '/^    / { if (within && !/db\/installed/) found = 1; next } { within = $0 == line } END { exit !found }'
}
fetch() { return 1; }

# set_world DIFFERENCES [pinned] gives the packages their old entries or, if pinned, entries for their old versions.
# shellcheck disable=SC2016 # the $ signs are awk's
set_world() {
	world=$(printf '%s\n' "$1" | awk -F '\t' -v pinned="${2-}" '
NR == FNR {
changed[$1] = 1; split($2, old, " ")
if (pinned && old[1] != "-" && old[1] != "none") { if (old[2] == "") old[2] = $1; sub(/[=<>~].*/, "", old[2]); print old[2] "=" old[1] }
else if (old[2] != "") print old[2]
next
}
{ name = $0; sub(/[@=<>~].*/, "", name); if (!(name in changed)) print }' - /etc/apk/world) &&
		cp -p /etc/apk/world /etc/apk/world.plan && printf '%s\n' "$world" | sort | sed '/^$/d' >/etc/apk/world.plan && mv /etc/apk/world.plan /etc/apk/world
}

# "apk add" without a name makes the host agree with the world.
restore_packages() {
	cp -p /etc/apk/world "$entry/saved/world" && set_world "$1" pinned || return
	apk --no-progress add || { cp -p "$entry/saved/world" /etc/apk/world; return 1; }
	set_world "$1"
}
