# Lists and puts back the symbolic links, folders and empty files by which programs mark what is enabled. snapshot.sh runs first.
: "${tab?}"

# list_links FOLDER... prints a record for each of those below the folders that exist.
# shellcheck disable=SC2016 # the $ signs are awk's
list_links() {
	for folder; do
		shift
		[ ! -d "$folder" ] || set -- "$@" "$folder"
	done
	[ $# -gt 0 ] || return 0
	long=$(find "$@" \( -type l -o -type d -o -type f -size 0 \) -exec ls -ld {} +) || return
	printf '%s\n' "$long" | awk '
{ path = substr($0, index($0, " /") + 1) }
/^d/ { print path "\tfolder" }
/^-/ { print path "\tempty file" }
/^l/ { arrow = index(path, " -> "); print substr(path, 1, arrow - 1) "\tlink to " substr(path, arrow + 4) }'
}

# restore_links takes what differences printed.
restore_links() (
	umask 022
	# Backwards, a folder comes after what is in it. One that others have filled since stays.
	printf '%s\n' "$1" | sort -r | while IFS=$tab read -r path _ now; do
		case $path:$now in
		/*:folder) rmdir "$path" 2>/dev/null || :;;
		/*:-) ;;
		/*) rm -f "$path" || exit;;
		esac
	done || exit
	printf '%s\n' "$1" | while IFS=$tab read -r path old _; do
		case $path:$old in
		/*:-) ;;
		/*:folder) mkdir -p "$path" || exit;;
		/*:'empty file') mkdir -p "${path%/*}" && (set -C; true >"$path") || exit;;
		/*) mkdir -p "${path%/*}" && ln -s -- "${old#link to }" "$path" || exit;;
		esac
	done
)
