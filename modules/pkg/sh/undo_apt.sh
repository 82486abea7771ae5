# The part of undo.sh for apt. A STATE is "VERSION STATUS", and then "held" and "automatic" if they apply.
# The function plan_apt runs apt-get without questions.
: "${entry?}" "${tab?}"

# shellcheck disable=SC2034 # undo.sh uses it
copy_suffixes='.dpkg-dist .dpkg-old .dpkg-new .dpkg-bak'

# shellcheck disable=SC2016 # the $ signs are awk's and dpkg-query's
list_packages() {
	native=$(dpkg --print-architecture) && list=$(dpkg-query -W -f '${Package} ${Architecture} ${Status} ${Version}\n') || return
	printf '%s\n' "$list" | awk -v native="$native" '
function key(name, arch) { return arch == "all" || arch == native ? name : name ":" arch }
BEGIN {
while ((getline < "/var/lib/apt/extended_states") > 0) {
if ($1 == "Package:") { name = $2; arch = native }
if ($1 == "Architecture:") arch = $2
if ($1 == "Auto-Installed:" && $2 == 1) automatic[key(name, arch)] = 1
}
}
NF == 6 && $5 != "not-installed" {
name = key($1, $2); sub(/^triggers-.*/, "installed", $5)
print name "\t" $6 " " $5 ($3 == "hold" ? " held" : "") (name in automatic && $5 != "config-files" ? " automatic" : "")
}'
}

versions_in() { printf '%s\n' "${1%% *}"; }

list_files() { dpkg-query -L "$@" 2>/dev/null; }

# shellcheck disable=SC2016 # the $ sign is dpkg-query's
list_configuration() {
	dpkg-query -W -f '${Conffiles}\n' "$@" 2>/dev/null | sed -n 's/ obsolete$//; s/ remove-on-upgrade$//; s/^ \(\/.*\) [^ ]*$/\1/p'
}

names_in() { awk '/^(Inst|Remv|Purg) / { print $2 } NF == 1'; }

cached() {
	for file in "/var/cache/apt/archives/${1%:*}_$(printf %s "$2" | sed 's/:/%3a/')"_*.deb; do
		case $file in *_all.deb | *_"${1#*:}".deb) ;; *_"$(dpkg --print-architecture)".deb) [ "$1" = "${1%:*}" ] || continue;; *) continue;; esac
		[ ! -f "$file" ] || return 0
	done
	return 1
}

can_fetch() { cached "$1" "$2" || (cd / && apt-get -qq --print-uris download "$1=$2"); }

# The folder is private, so apt's own user cannot write there.
fetch() {
	if cached "$1" "$2"; then cp "$file" package.deb; else apt-get -qq -o APT::Sandbox::User=root download "$1=$2" && mv ./*.deb package.deb; fi
}

# purges_data NAME tells a package whose own script does something on a purge, such as dropping a database.
# What debhelper has put in only forgets the package's services, and a case that it shares with "remove" has run by then.
purges_data() {
	script=$(dpkg-query --control-path "$1" postrm) || return 0
	[ -n "$script" ] || return 1
	grep -q -e sysuser-helper -e dbc_go -e dbconfig "$script" ||
		sed '/^# Automatically added by dh_/,/^# End automatically added/d; /^[[:space:]]*#/d; /^[[:space:]]*purge *| *remove.*)/d; /^[[:space:]]*remove *| *purge.*)/d' "$script" | grep -q purge
}

# list_orders prints what takes the packages back: "install WORD", "remove NAME" and "purge NAME".
list_orders() {
	while IFS=$tab read -r name old now; do
		was=${old%% held*} is=${now%% held*}
		was=${was%% automatic} is=${is%% automatic}
		case $was:$is in
		"$is:$is") continue;;
		-:*) printf 'purge %s\n' "$name";;
		"${is%% *} config-files":*) printf 'leave %s\n' "$name";;
		*' installed':* | *' config-files':*)
			if file=$(file_of "$name" "${old%% *}"); then printf 'install %s\n' "$file"; else printf 'lacks %s=%s\n' "$name" "${old%% *}"; fi
			# Only an installation makes dpkg list what is left of a package in that version again.
			[ "${was#* }" = installed ] || printf 'leave %s\n' "$name";;
		*) printf 'broken %s\n' "$name";;
		esac
	done
}

# change_only NAMES ARGUMENT... runs apt-get, unless that would touch a package that is not among the names.
change_only() {
	names=$1
	shift
	rehearsal=$(plan_apt -s "$@") || { printf '%s\n' "$rehearsal"; return 1; }
	others=$(printf '%s\n' "$rehearsal" | grep -E '^(Inst|Remv|Purg) ' | names_in | grep -vxF -e "$names" | tr '\n' ' ')
	[ -z "$others" ] || { echo "Going back would also change these packages, which the job did not: ${others% }" >&2; return 1; }
	restore_files early && plan_apt "$@"
}

restore_marks() {
	found=$(differences) || return
	printf '%s\n' "$found" | while IFS=$tab read -r name old now; do
		case $name:$now in /* | :* | *:-) continue;; esac
		case $old:$now in *automatic:*automatic) ;; *automatic:*) apt-mark auto "$name";; *installed*:*automatic) apt-mark manual "$name";; esac || exit
		case $old:$now in
		*held*:*held*) ;;
		*held*:*) apt-mark hold "$name";;
		*:*held*) apt-mark unhold "$name";;
		esac || exit
	done
}

# shellcheck disable=SC2046 # the lists are split at their lines
restore_packages() (
	plan_orders "$1"
	names=$(printf '%s\n' "$1" | cut -f1)
	IFS='
'
	set -- $(ordered install) $(ordered purge | sed 's/$/-/')
	# One transaction lets apt order the work, where an old package and a new one conflict.
	[ $# = 0 ] || change_only "$names" install "$@" || exit
	set -- $(ordered leave)
	[ $# = 0 ] || change_only "$names" remove "$@" || exit
	set --
	for name in $(ordered purge); do
		list_packages | grep -q "^$name$tab" || continue
		if purges_data "$name"; then
			cannot "the configuration and data of $name, which is removed but not purged, as its script could delete a database"
			{ printf '%s\n' "$name"; list_configuration "$name"; } | while IFS= read -r key; do accept "$key" || exit; done || exit
		else set -- "$@" "$name"; fi
	done
	[ $# = 0 ] || plan_apt purge "$@" || exit
	restore_marks || exit
	[ -z "$(ordered broken)" ] || { echo "These packages were only half installed before the job, and stay as they are: $(ordered broken | tr '\n' ' ')" >&2; exit 1; }
	refuse_lacking "$(ordered lacks)"
)
