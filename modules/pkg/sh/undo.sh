# Keeps and puts back what a transaction changes: packages, their configuration files, and the state of their units.
# snapshot.sh runs first, and a manager's undo_*.sh, which defines:
#   list_packages         prints "NAME<tab>STATE" for each package
#   list_files NAME...    prints the packages' paths, and list_configuration those that users may edit
#   versions_in STATE     prints the versions whose files are worth keeping
#   fetch NAME VERSION    puts that version's file into the working folder, if it can be had
#   restore_packages      takes the lines of differences that are about packages
#   can_fetch NAME VERSION  tells whether fetch could, and changes nothing
#   purges_data NAME      tells whether its purge does more than delete its configuration files
#   names_in              picks the packages' names from a rehearsal's output
#   $copy_suffixes        are those of the copies that the manager leaves beside a configuration file
# $data is sh that sets the manager's environment and $named, the packages that the state names, and $purges, and defines rehearse.
: "${entry?}" "${data?}" "${tab?}" "${copy_suffixes?}" "${named?}" "${purges?}"

describe_file() { printf '%s %s\n' "$(stat -c '%a %u:%g' "$1")" "$(cksum <"$1")"; }
is_plain() { [ -f "$1" ] && [ ! -h "$1" ]; }

list_records() {
	list_packages || return
	while IFS= read -r path; do
		! is_plain "$path" || printf '%s\t%s\n' "$path" "$(describe_file "$path")" || return
	done <"$entry/saved/paths"
}

with_copies() {
	while IFS= read -r path; do
		for suffix in '' $copy_suffixes; do [ -z "$path" ] || printf '%s\n' "$path$suffix"; done
	done
}

# copy_out keeps the files that its input names, and copy_back PATH returns one.
copy_out() {
	while IFS= read -r path; do
		! is_plain "$path" || { mkdir -p "$entry/saved/files${path%/*}" && cp -a "$path" "$entry/saved/files$path"; } || return
	done
}
copy_back() { (umask 022; mkdir -p "${1%/*}") && cp -a "$entry/saved/files$1" "$1.plan.$$" && mv -f "$1.plan.$$" "$1"; }

# file_of NAME VERSION prints the path of a package's file, and downloads it if need be.
file_of() (
	folder=$entry/saved/packages/$1=$2
	mkdir -p "$folder" && cd "$folder" || exit
	# Only a whole file gets its mark.
	[ -e .whole ] || { rm -rf ./* && fetch "$1" "$2" </dev/null >&2 && true >.whole; } || { rm -rf ./*; exit 1; }
	for file in "$folder"/*; do [ ! -f "$file" ] || { printf '%s\n' "$file"; exit 0; }; done
	exit 1
)

# plan_orders DIFFERENCES has a manager's list_orders say what is to be done, and "ordered VERB" then prints the operands of one verb.
plan_orders() { orders=$(printf '%s\n' "$1" | list_orders); }
ordered() { printf '%s\n' "$orders" | sed -n "s/^$1 //p"; }

# refuse_lacking LINES fails if there are old versions that could not be had.
refuse_lacking() {
	[ -z "$1" ] || { echo "These old versions were not kept, and no repository has them: $(printf %s "$1" | tr '\n' ' ')" >&2; return 1; }
}

unit_state() { printf '%s %s\n' "$(systemctl is-active -- "$1" 2>/dev/null)" "$(systemctl is-enabled -- "$1" 2>/dev/null)"; }
list_units() {
	[ -d /run/systemd/system ] || return 0
	list_files "$@" | grep -E '/systemd/system/[^/@]*\.(service|socket|timer|path)$' | while IFS= read -r path; do
		[ -h "$path" ] || printf '%s %s\n' "${path##*/}" "$(unit_state "${path##*/}")"
	done
}

# started_units prints those that run, and did not before the transaction.
started_units() {
	while read -r unit active _; do [ "$active" != inactive ] || ! systemctl -q is-active -- "$unit" || printf '%s\n' "$unit"; done <"$entry/saved/units"
}

# foreseen prints the records of the packages that the transaction is expected to replace or remove. If its rehearsal
# fails, so will it. What it changes all the same is still taken back, but needs a repository that has the old version.
foreseen() {
	records=$(list_packages) || return
	names=$( (rehearse) 2>/dev/null | names_in | tr '\n' ' ')
	printf '%s\n' "$records" | while IFS=$tab read -r name state; do
		case " $named $names " in *" $name "*) printf '%s\t%s\n' "$name" "$state";; esac
	done
}

note_purge() { [ -z "$purges" ] || [ -z "$1" ] || ! purges_data "$1" || cannot "what the script of $1 deletes on a purge"; }

check() {
	[ -z "${entry-}" ] || return 0
	eval "$data"
	found=$(foreseen) || return
	printf '%s\n' "$found" | while IFS=$tab read -r name state; do
		note_purge "$name"
		for version in $(versions_in "$state"); do
			can_fetch "$name" "$version" </dev/null >/dev/null 2>&1 || cannot "the change of $name, as its version $version cannot be had"
		done
	done
}

list_accounts() { cut -d: -f1 /etc/passwd /etc/group | sort -u; }

save() {
	eval "$data"
	mkdir "$entry/saved" && found=$(foreseen) || return
	# shellcheck disable=SC2046 # names have no spaces
	set -- $(printf '%s\n' "$found" | cut -f1)
	printf '%s\n' "$@" >"$entry/saved/foreseen" || return
	# BusyBox's grep takes an empty list of patterns to match every line.
	true >"$entry/saved/paths" && true >"$entry/saved/units" && echo none >"$entry/saved/started" || return
	if [ $# -gt 0 ]; then
		list_configuration "$@" | with_copies | sort -u >"$entry/saved/paths" && copy_out <"$entry/saved/paths" && list_units "$@" >"$entry/saved/units" || return
	fi
	printf '%s\n' "$found" | while IFS=$tab read -r name state; do
		note_purge "$name"
		for version in $(versions_in "$state"); do
			file=$(file_of "$name" "$version" 2>/dev/null) || continue
			size=$(du -k "$file") && room "${size%%[!0-9]*}" || exit
		done
	done || return
	list_accounts >"$entry/saved/accounts" && list_before
}

state() { differences; }

# is_older PATH tells a file that the transaction has not touched. A manager sets the time of a file's contents, but not that of its inode.
# shellcheck disable=SC2012 # only ls orders by that time on every system
is_older() { [ "$(ls -tcd "$1" "$entry/saved/foreseen" | head -n 1)" != "$1" ]; }

# arrivals prints each configuration file that is not listed yet, after a word: "added" by a package's new version,
# "brought" by a new package, or "older" than that package. Of a package that was not foreseen, nothing can be told.
arrivals() {
	found=$(differences) || return
	printf '%s\n' "$found" | while IFS=$tab read -r name old now; do
		case $name:$now in /* | :* | *:-) continue;; esac
		case $old in
		-) word=brought;;
		*) grep -qxF -e "$name" "$entry/saved/foreseen" || continue; word=added;;
		esac
		list_configuration "$name" | with_copies | while IFS= read -r path; do
			if ! is_plain "$path" || grep -qxF -e "$path" "$entry/saved/paths"; then :
			elif ! is_older "$path"; then printf '%s %s\n' $word "$path"
			elif [ $word = brought ]; then printf 'older %s\n' "$path"; fi
		done
	done
}

arrived() { [ ! -e "$entry/saved/arrivals" ] || sed -n "s/^$1 //p" "$entry/saved/arrivals"; }

# A file that was there before its package must outlast it, so it is listed as if it had been foreseen.
list_older() {
	arrived older | copy_out || return
	arrived older | while IFS= read -r path; do printf '%s\t%s\n' "$path" "$(describe_file "$path")"; done >>"$entry/saved/before" &&
		arrived older | with_copies >>"$entry/saved/paths"
}

# at_risk prints the paths that going back may make or delete, even if the transaction did not touch them.
at_risk() {
	arrived older
	while IFS= read -r path; do
		[ -e "$path" ] || printf '%s\n' "$path"
		for suffix in $copy_suffixes; do case $path in *"$suffix") printf '%s\n' "$path";; esac; done
	done <"$entry/saved/paths"
}

acted() {
	[ ! -e "$entry/saved/keys" ] || return 0
	made=$(list_accounts | grep -vxF -f "$entry/saved/accounts" | tr '\n' ' ')
	[ -z "$made" ] || cannot "the users and groups that a package's script has made, with their files: ${made% }"
	started_units >>"$entry/saved/started" || return
	arrivals >"$entry/saved/arrivals" && { arrived added; arrived brought; } >>"$entry/saved/paths" && list_older && list_after "$(at_risk)"
}

# "restore_files early" is for restore_packages, so that a package's script starts its service with the old files.
# It spares those of new packages, whose scripts may need them. The manager may leave copies, so it all runs again afterwards.
restore_files() {
	found=$(differences) || return
	printf '%s\n' "$found" | while IFS=$tab read -r path old _; do
		case $path:$old in
		/*:-) { [ -n "$1" ] && arrived brought | grep -qxF -e "$path"; } || rm -f "$path" || exit;;
		/*) copy_back "$path" || exit;;
		esac
	done
}

# A package's scripts enable and start its units, whatever they were. One that something else has started since goes on.
restore_units() {
	[ -s "$entry/saved/units" ] || return 0
	systemctl daemon-reload || return
	failed=0
	while read -r unit active enabled; do
		now=$(unit_state "$unit")
		case $enabled:${now#* } in
		enabled:disabled) systemctl enable -- "$unit" || failed=1;;
		disabled:enabled) systemctl disable -- "$unit" || failed=1;;
		esac
		case $active:${now%% *} in
		active:inactive | active:failed) systemctl start -- "$unit" || failed=1;;
		inactive:active) case " $1 " in *" $unit "*) ;; *) systemctl stop -- "$unit" || failed=1;; esac;;
		esac
	done <"$entry/saved/units"
	return $failed
}

refuse_running_kernel() {
	kernel=$(uname -r)
	printf '%s\n' "$1" | while IFS=$tab read -r name old now; do
		case $old:$name in -:*"$kernel"*)
			echo "$name is of the running kernel: boot the old kernel first" >&2
			exit 1;;
		esac
	done
}

restore() {
	eval "$data"
	packages=$(differences) || return
	packages=$(printf '%s\n' "$packages" | sed '/^\//d')
	refuse_running_kernel "$packages" || return
	running=$(started_units | grep -vxF -f "$entry/saved/started" | tr '\n' ' ')
	[ -z "$packages" ] || restore_packages "$packages" || return
	restore_files "" && restore_units "$running"
}
