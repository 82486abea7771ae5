# The part of undo.sh for pacman. A STATE is a version, and then "automatic" for a dependency.
: "${entry?}" "${tab?}"

# shellcheck disable=SC2034 # undo.sh uses it
copy_suffixes='.pacnew .pacsave'

# shellcheck disable=SC2016 # the $ signs are awk's
list_packages() {
	folder=$(pacman-conf DBPath) || return
	find "$folder/local/" -name desc -exec awk '
function flush() { if (name != "") print name "\t" state; name = "" }
/^%[A-Z0-9]*%$/ { field = $0; next }
!NF { next }
field == "%NAME%" { flush(); name = $0 }
field == "%VERSION%" { state = $0 }
field == "%REASON%" && $0 == 1 { state = state " automatic" }
END { flush() }' {} +
}

purges_data() { return 1; }

versions_in() { printf '%s\n' "${1%% *}"; }

list_files() { pacman -Qlq "$@" 2>/dev/null; }

list_configuration() {
	folder=$(pacman-conf DBPath) || return
	pacman -Q "$@" 2>/dev/null | while read -r name version; do
		sed -n "/^%BACKUP%/,/^\$/s|^\(.*\)$tab.*|/\1|p" "$folder/local/$name-$version/files"
	done
}

names_in() { awk '$1 == "upgrade" { print $2 } NF == 1'; }

cached() {
	for cache in $(pacman-conf CacheDir); do
		for file in "$cache/$1-$2"-*.pkg.tar*; do
			case $file in *.sig | *.part) ;; *) [ ! -f "$file" ] || return 0;; esac
		done
	done
	return 1
}

can_fetch() { cached "$1" "$2" || pacman -Sddp "$1=$2"; }

# A repository has one version of a package, so an older one is mostly in the cache or nowhere.
fetch() {
	cached "$1" "$2" || { pacman -Swdd --noconfirm --noprogressbar "$1=$2" && cached "$1" "$2"; } || return
	cp "$file" . && { [ ! -f "$file.sig" ] || cp "$file.sig" .; }
}

list_orders() {
	while IFS=$tab read -r name old now; do
		if [ "$old" = - ]; then printf 'remove %s\n' "$name"; continue
		elif [ "${old%% *}" = "${now%% *}" ]; then :
		elif file=$(file_of "$name" "${old%% *}"); then printf 'install %s\n' "$file"
		else printf 'lacks %s=%s\n' "$name" "${old%% *}"; continue; fi
		case $old in *automatic) printf 'asdeps %s\n' "$name";; *) printf 'asexplicit %s\n' "$name";; esac
	done
}

# shellcheck disable=SC2046,SC2086 # the lists are split at their lines
restore_packages() (
	plan_orders "$1"
	IFS='
'
	remove=$(ordered remove)
	# New packages go first, as they may conflict with the old ones, unless the new versions of others need them.
	if [ -n "$remove" ] && pacman -R --print $remove >/dev/null 2>&1; then pacman -Rn --noconfirm $remove || exit; remove=; fi
	set -- $(ordered install)
	[ $# = 0 ] || { restore_files early && pacman -U --noconfirm --noprogressbar "$@"; } || exit
	[ -z "$remove" ] || pacman -Rn --noconfirm $remove || exit
	for reason in asdeps asexplicit; do
		set -- $(ordered $reason)
		[ $# = 0 ] || pacman -D --$reason "$@" || exit
	done
	refuse_lacking "$(ordered lacks)"
)
