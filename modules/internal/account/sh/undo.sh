# Keeps and puts back the entries that an action changes in the files of the accounts. snapshot.sh runs first.
# A record is an entry, under "FILE NAME", or a membership, under "FILE GROUP has USER". So other changes to a group stay.
# The files are edited, as no tool can bring an entry back just as it was. $data is a home folder that the action may make, or ~USER.
: "${entry?}" "${data?}" "${tab?}"

# A group comes before its users. Only those that exist count.
account_files() { for file in group gshadow passwd shadow subuid subgid; do [ ! -f /etc/$file ] || echo /etc/$file; done; }

# shellcheck disable=SC2016,SC2046 # the $ signs are awk's, and the paths have no spaces
list_records() {
	awk -F: '
FNR == 1 { file = substr(FILENAME, 6); is_group = file ~ /^g/ }
$1 == "" || $1 ~ /[#\t]/ { next }
is_group { count = split($4, members, ","); for (i = 1; i <= count; i++) print file " " $1 " has " members[i] "\tmember"; $0 = $1 ":" $2 ":" $3 }
{ key = file " " $1; lines[key] = lines[key] (lines[key] == "" ? "" : "\034") $0 }
END { for (key in lines) print key "\t" lines[key] }' $(account_files)
}

# state names what differs. A password's hash is told only by a checksum.
state() {
	found=$(differences) || return
	[ -z "$found" ] || printf '%s\n' "$found" | while IFS=$tab read -r key values; do
		printf '%s: %s\n' "$key" "$(printf %s "${values##*"$tab"}" | cksum)"
	done
}

# new_home prints the folder that the action may make, unless that exists.
new_home() {
	case $data in
	'~'*) base=$(useradd -D 2>/dev/null | sed -n 's/^HOME=//p'); set -- "${base:-/home}/${data#?}";;
	*) set -- "$data";;
	esac
	[ -z "$1" ] || [ -e "$1" ] || printf '%s\n' "$1"
}

check() { [ -n "${entry-}" ] || { home=$(new_home); [ -z "$home" ] || cannot "the home folder $home, which is never deleted"; }; }

# The order of entries and members is kept too, with the numbers that were shared.
save() {
	mkdir "$entry/saved" || return
	for path in $(account_files); do
		case $path in */group | */gshadow) fields=1,3,4;; */passwd) fields=1,3;; *) fields=1;; esac
		cut -d: -f$fields "$path" >"$entry/saved/order.${path##*/}" || return
	done
	new_home >"$entry/saved/home" && list_before
}

note_home() {
	if IFS= read -r home <"$entry/saved/home" && [ -e "$home" ]; then cannot "the home folder $home, which is never deleted, and keeps its owner's number"; fi
}

acted() { note_home && list_after ""; }

# rewritten FILE prints a file with its old records.
# shellcheck disable=SC2016 # the $ signs are awk's
rewritten() {
	printf '%s\n' "$found" | folder=$entry/saved awk -F: -v file="$1" '
function is_member(name, user) { return (name " has " user) in changed ? (name " has " user) in old : index("," present[name] ",", "," user ",") }
function members(name, list, count, i, seen, text) {
count = split(listed[name] "," present[name], list, ",")
for (i = 1; i <= count; i++) if (list[i] != "" && !(list[i] in seen) && is_member(name, list[i])) { seen[list[i]] = 1; text = text "," list[i] }
return substr(text, 2)
}
function put(name, text) { gsub(/\034/, "\n", text); print text (is_group ? ":" members(name) : "") }
function put_missing(after, list, count, i) { count = split(missing[after], list, ":"); for (i = 2; i <= count; i++) put(list[i], old[list[i]]) }
function own_key(line) { return index(line, file " ") == 1 ? substr(line, length(file) + 2, index(line, "\t") - length(file) - 2) : "" }
(key = own_key($0)) != "" { changed[key] = 1; sub(/ has .*/, "", key); touched[key] = 1 }
END {
is_group = file ~ /^g/; folder = ENVIRON["folder"]
while ((getline < (folder "/before")) > 0) if ((key = own_key($0)) in changed) old[key] = substr($0, index($0, "\t") + 1)
while ((status = getline < ("/etc/" file)) > 0) { line[++count] = $0; present[$1] = $4; exists[$1] = 1 }
if (status < 0) exit 1
last = ":"
while ((getline < (folder "/order." file)) > 0) {
listed[$1] = $3
if ($1 in exists) last = $1; else if ($1 in old && !($1 in placed)) { placed[$1] = 1; missing[last] = missing[last] ":" $1 }
}
put_missing(":")
for (n = 1; n <= count; n++) {
$0 = line[n]; name = $1; first = !(name in done); done[name] = 1
if (name in changed) { if (first && name in old) put(name, old[name]) } else if (name in touched) put(name, $1 ":" $2 ":" $3); else print
if (first) put_missing(name)
}
}'
}

# rewrite FILE holds the lock of the shadow utilities, FILE.lock, and that of BusyBox, FILE+.
rewrite() (
	path=$(readlink -f "/etc/$1") || exit
	umask 077
	tries=1
	until fault=$( (set -C; printf '%s\000' $$ >"$path.lock") 2>&1); do
		holder=$(tr -d '\000' <"$path.lock")
		# A lock whose process is gone is free, by the same rule as theirs.
		if [ -n "$holder" ] && [ ! -d "/proc/$holder" ] && rm -f "$path.lock" "$path+"; then continue; fi
		[ $tries -lt 15 ] || { echo "/etc/$1 cannot be locked: $fault" >&2; exit 1; }
		tries=$((tries + 1)); sleep 1
	done
	trap 'rm -f "$path.lock"' EXIT; trap 'exit 1' HUP INT TERM
	(set -C; true >"$path+") || exit
	trap 'rm -f "$path.lock" "$path+"' EXIT
	# cat notices a full disk, which BusyBox's awk may not.
	text=$(rewritten "$1") && cp -a "$path" "$path+" && { [ -z "$text" ] || printf '%s\n' "$text"; } | cat >"$path+" && sync "$path+" || exit
	mv -f "$path+" "$path" || exit
	trap 'rm -f "$path.lock"' EXIT
	! command -v restorecon >/dev/null || restorecon "$path" || :
)

field() { printf '%s\n' "$1" | cut -d: -f"$2"; }
is_changed() { printf '%s\n' "$found" | cut -f1 | grep -qxF -e "$1"; }
refuse() { printf '%s\n' "$1" >&2; exit 1; }

# check_number FILE NAME NUMBER refuses a number that another account has got since.
check_number() {
	while IFS=: read -r other _ number _; do
		[ "$number" != "$3" ] || [ "$other" = "$2" ] || is_changed "$1 $other" || cut -d: -f1,2 "$entry/saved/order.$1" | grep -qxF -e "$other:$3" ||
			refuse "$2 cannot have the number $3 again, as $other has it now"
	done <"/etc/$1"
}

check_group_is_unused() {
	while IFS=: read -r user _ _ gid _; do
		[ "$gid" != "$2" ] || is_changed "passwd $user" || cut -d: -f2 "$entry/saved/order.group" | grep -qxF "$2" || refuse "Group $1 stays, as it is now the primary group of $user"
	done </etc/passwd
	while IFS=: read -r group _ _ members; do
		[ "$group" != "$1" ] || for user in $(printf %s "$members" | tr , ' '); do
			is_changed "group $1 has $user" || refuse "Group $1 stays, as $user has become a member"
		done
	done </etc/group
}

check_user_is_idle() {
	cut -d: -f2 "$entry/saved/order.passwd" | grep -qxF "$2" || ! cat /proc/[0-9]*/status 2>/dev/null | grep -q "^Uid:[[:space:]]*$2[[:space:]]" ||
		refuse "User $1 stays, as it has a process"
	while IFS=: read -r group _ _ members; do
		case ,$members, in *,"$1",*) is_changed "group $group has $1" || refuse "User $1 stays, as it has become a member of $group";; esac
	done </etc/group
}

# each_entry FILE FUNCTION calls it with the name, the old entry and the present one, of each that differs.
each_entry() {
	printf '%s\n' "$found" | while IFS=$tab read -r key old now; do
		case $key in *' has '*) ;; "$1 "*) "$2" "${key#* }" "$old" "${now##*"$tab"}" || exit;; esac
	done
}

check_group() {
	if [ "$2" = - ]; then check_group_is_unused "$1" "$(field "$3" 3)"; else check_number group "$1" "$(field "$2" 3)"; fi
}

check_user() {
	if [ "$2" = - ]; then check_user_is_idle "$1" "$(field "$3" 3)"; else check_number passwd "$1" "$(field "$2" 3)"; fi
}

# usermod gave the files in the home to the new numbers, and so it gives them back.
renumber_user() {
	if [ "$2" = - ] || [ "$3" = - ] || ! command -v usermod >/dev/null; then return 0; fi
	uid=$(field "$2" 3) gid=$(field "$2" 4)
	[ "$uid" = "$(field "$3" 3)" ] || usermod -o -u "$uid" -- "$1" || return
	[ "$gid" = "$(field "$3" 4)" ] || ! cut -d: -f3 /etc/group | grep -qxF "$gid" || usermod -g "$gid" -- "$1"
}

# Red Hat's useradd makes an empty mailbox.
remove_empty_mailbox() {
	[ "$2" != - ] || for box in "/var/spool/mail/$1" "/var/mail/$1"; do [ ! -f "$box" ] || [ -s "$box" ] || rm -f "$box" || return; done
}

restore() {
	found=$(differences) || return
	each_entry group check_group && each_entry passwd check_user && each_entry passwd renumber_user || return
	for path in $(account_files); do
		! printf '%s\n' "$found" | grep -q "^${path##*/} " || rewrite "${path##*/}" || return
	done
	each_entry passwd remove_empty_mailbox || return
	{ nscd -i passwd; nscd -i group; sss_cache -UG; } >/dev/null 2>&1
	[ -e "$entry/saved/keys" ] || note_home
}
