# The kind of files, folders and links. The letters in $data say what is kept besides the attributes:
#   f  follow a link at the path     c  a file's contents     r  all that a folder holds
#   t  the time of the last change   m  nothing below a new folder   w  an entry for each thing in a folder
# An entry for a path that was missing has the letters "cr".
: "${subject?}" "${data?}" "${entry?}"

has() { case $data in *"$1"*) ;; *) return 1;; esac; }
is_there() { [ -e "$1" ] || [ -h "$1" ]; }
is_folder() { [ -d "$1" ] && [ ! -h "$1" ]; }
is_file() { [ -f "$1" ] && [ ! -h "$1" ]; }
have() { command -v "$1" >/dev/null; }
selinux() { have selinuxenabled && selinuxenabled; }
if have sha256sum; then hasher='sha256sum'; else hasher='cksum'; fi

# Sets $real to a folder's path without links.
resolve() { cd -P "${1:-/}" && real=${PWD%/} && cd /; }

# Entries have paths without links, as those may lead elsewhere by the time that they are put back.
each() {
	path=$subject hops=0 first_folder=${first_folder:-$PWD}
	case $path in /*) ;; *) path=$first_folder/$path;; esac
	while :; do
		while :; do case $path in ?*/) path=${path%/};; ?*/.) path=${path%/.};; *) break;; esac; done
		{ has f && [ -h "$path" ]; } || break
		[ $((hops += 1)) -le 40 ] || { echo "$subject: too many levels of symbolic links" >&2; return 1; }
		target=$(readlink "$path" && echo .) || return
		target=${target%?.}
		case $target in /*) path=$target;; *) path=${path%/*}/$target;; esac
	done
	top=$path
	while [ -n "${top%/*}" ] && ! is_there "${top%/*}"; do top=${top%/*}; done
	case ${top##*/} in
	'' | ..) resolve "$top" && thing "${real:-/}" "$data"; return;;
	esac
	# Below what is no folder, nothing is there, and nothing can be made.
	[ -d "${top%/*}/" ] || return 0
	resolve "${top%/*}" || return
	path=$real/${top##*/}${path#"$top"} top=$real/${top##*/}
	if has w && is_folder "$path"; then each_below; return; fi
	if is_there "$path"; then thing "$path" "$data"; return; fi
	[ "$top" = "${new_top-}" ] || thing "$top" cr || return
	new_top=$top
	[ "$path" = "$top" ] || has m || thing "$path" cr
}

each_below() {
	newline=$(printf '\nx') && newline=${newline%x} && below=$(find "$path") || return
	if [ -n "$(find "$path" -path "*$newline*")" ]; then echo "a name in $path has a newline" >&2; return 1; fi
	set -f
	IFS=$newline
	# shellcheck disable=SC2086 # it is split into lines
	set -- $below
	set +f
	unset IFS
	for path; do thing "$path"; done
}

is_the_kernels() { case $subject in /proc/* | /sys/*) ;; *) return 1;; esac; }
keeps_file() { has c && is_file "$subject" && ! is_the_kernels; }
keeps_tree() { has r && is_folder "$subject"; }
# A device, a pipe or a socket that may be removed.
keeps_node() { has r && [ -e "$subject" ] && [ ! -h "$subject" ] && [ ! -f "$subject" ] && [ ! -d "$subject" ]; }

check() {
	if keeps_file; then
		[ -r "$subject" ] || { echo "$subject cannot be read" >&2; return 1; }
		size=$(stat -c %s "$subject") && room $((size / 1024 + 1))
	elif keeps_tree; then
		size=$(du -sk "$subject") && room "${size%%[!0-9]*}"
	elif has c && has f && [ -e "$subject" ] && [ ! -d "$subject" ] && [ "$subject" != /dev/null ]; then
		cannot "what was written to $subject"
	fi
}

acl() { ! have getfacl || [ -h "$1" ] || getfacl -cnp "$@" 2>/dev/null || :; }

save() {
	is_there "$subject" || return 0
	stat -c '%u:%g %a %d:%i %Y %h' "$subject" >"$entry/attributes" && acl "$subject" >"$entry/acl" || return
	if selinux; then stat -c %C "$subject" >"$entry/label" || return; fi
	if keeps_file || keeps_tree || keeps_node || [ -h "$subject" ]; then cp -a "$subject" "$entry/saved"; fi
}

# The first line is a digest of a tree, and the others name what it holds.
describe_tree() {
	cd "$subject" || return
	names=$(find . ! -name .) && attributes=$(find . -exec stat -c "$format %N" {} +) && sums=$(find . -type f -exec "$hasher" {} +) || return
	{
		printf '%s\n' "$attributes" "$sums" | sort
		! have getfacl || find . ! -type l -print0 | sort -z | xargs -0 getfacl -nps 2>/dev/null
	} | "$hasher"
	printf '%s\n' "$names" | sort
}

state() {
	if ! is_there "$subject"; then
		# What cannot be seen is not missing.
		parent=${subject%/*}
		while [ -n "$parent" ] && [ ! -e "$parent" ]; do parent=${parent%/*}; done
		[ ! -d "$parent/" ] || [ -x "$parent/" ] || { echo "$parent cannot be entered" >&2; return 1; }
		echo missing
		return
	fi
	format='%f %u:%g %t:%T'
	if selinux; then format="$format %C"; fi
	if has t; then format="$format %Y"; fi
	stat -c "$format" "$subject" || return
	acl "$subject" -s
	if [ -h "$subject" ]; then readlink "$subject"
	elif keeps_file; then "$hasher" <"$subject"
	elif keeps_tree; then describe_tree
	fi
}

set_attributes() {
	read -r owner mode _ time _ <"$entry/attributes" || return
	[ "$(stat -c %u:%g "$1")" = "$owner" ] || chown -h "$owner" "$1" || return
	if [ -s "$entry/label" ]; then read -r label <"$entry/label" && chcon -h "$label" "$1" || return; fi
	[ ! -h "$1" ] || return 0
	if [ -s "$entry/acl" ] && [ "$(acl "$1")" != "$(cat "$entry/acl")" ]; then
		{ [ ! -d "$1" ] || setfacl -k "$1"; } && setfacl --set-file="$entry/acl" "$1" || return
	fi
	# With fewer digits, chmod leaves a folder's set-ID bits.
	{ [ "$(stat -c %a "$1")" = "$mode" ] || chmod "00$mode" "$1"; } && { ! has t || touch -m -d "@$time" "$1"; }
}

# Removes what the state put into a folder, and the folder if that is all. Whatever came later may be somebody's data.
take_away() {
	cd "$subject" || return
	if [ -s "$entry/made" ]; then
		grep -a '^\./' "$entry/made" | sort -r | while IFS= read -r name; do
			# A link that has taken a folder's place leads out of the tree.
			if ! { [ -d "$subject/${name%/*}" ] && resolve "$subject/${name%/*}" && [ "./${real#"$subject"/}" = "${name%/*}" ]; } && [ "${name%/*}" != . ]; then :
			elif is_folder "$subject/${name#./}"; then printf 'd%s\n' "$subject/${name#./}"
			else printf 'f%s\n' "$subject/${name#./}"
			fi
		done >"$entry/names"
		sed -n 's/^f//p' "$entry/names" | tr '\n' '\0' | xargs -0 rm -f || return
		sed -n 's/^d//p' "$entry/names" | tr '\n' '\0' | xargs -0 rmdir 2>/dev/null
	fi
	cd / || return
	rmdir "$subject" 2>/dev/null || :
}

# The old contents must not be seen under the new mode. The file is cut only at the end, so it is never empty.
write_in_place() {
	set_attributes "$subject" && cat "$entry/saved" 1<>"$subject" &&
		dd if=/dev/null of="$subject" bs=1 seek="$(stat -c %s "$entry/saved")" 2>/dev/null || return
	touch -r "$entry/saved" "$subject" 2>/dev/null
	set_attributes "$subject"
}

# Makes $spare another name of the old file, if that still has one in the same folder. A search of the whole disk could take hours.
link_again() {
	find "${subject%/*}/." -maxdepth 1 -type f -inum "${inode#*:}" -exec cmp -s "$entry/saved" {} \; -exec ln {} "$spare" \; 2>/dev/null
	is_file "$spare" && mv -f "$spare" "$subject" && set_attributes "$subject"
}

replace() {
	read -r _ _ inode _ links <"$entry/attributes" || return
	spare=${subject%/*}/.plan-undo-${entry##*/}
	rm -rf "$spare"
	if is_file "$entry/saved" && [ "$links" != 1 ] && [ "$(stat -c %d:%i "$subject" 2>/dev/null)" != "$inode" ]; then
		[ ! -d "$subject" ] || rm -f "$subject"
		link_again && return
		rm -f "$spare"
		cannot "the hard link between $subject and its other names; it is back as a copy"
	fi
	if is_file "$subject" && is_file "$entry/saved"; then
		if cmp -s "$entry/saved" "$subject"; then set_attributes "$subject"; return; fi
		# If it was written in place, its other names and mounts have seen the change, and must see this one.
		if [ "$(stat -c %d:%i "$subject")" = "$inode" ] && write_in_place 2>/dev/null; then return; fi
	fi
	# Until it has its ACL, the copy is in a private folder.
	if (umask 077; mkdir "$spare") && cp -a "$entry/saved" "$spare/it" && set_attributes "$spare/it"; then
		[ ! -d "$subject" ] || rm -f "$subject"
		mv -f "$spare/it" "$subject" || { is_file "$subject" && is_file "$entry/saved" && write_in_place; }
	else false
	fi
	set -- $?
	rm -rf "$spare"
	return "$1"
}

# cp would leave the copies with the folder's default ACL, which may be its parent's.
fill() {
	if have setfacl; then setfacl -k "$subject" 2>/dev/null; fi
	cp -a --remove-destination "$entry/saved/." "$subject" && set_attributes "$subject"
}

restore() {
	if ! resolve "${subject%/*}" || [ "$real" != "${subject%/*}" ]; then
		echo "its folder is gone, or has become a link" >&2
		return 1
	fi
	if is_there "$entry/attributes" && ! is_there "$entry/saved"; then
		{ is_there "$subject" && [ ! -h "$subject" ]; } || { echo 'it is gone, and only its attributes were kept' >&2; return 1; }
		set_attributes "$subject"
		return
	fi
	if is_folder "$subject"; then take_away || return; fi
	if is_folder "$subject"; then
		cannot "$subject holds what the state did not put there, such as $(find "$subject/." ! -name . | head -n 1 | sed 's|/\./|/|'), so it is not deleted"
		if is_folder "$entry/saved"; then fill; fi
	elif ! is_there "$entry/saved"; then rm -f "$subject"
	elif is_folder "$entry/saved"; then rm -f "$subject" && mkdir -m 700 "$subject" && fill
	else replace
	fi && { undo_flush "${subject%/*}/"; ! is_there "$subject" || undo_sync "$subject" -prune; ! keeps_tree || undo_sync "$subject"; }
}
