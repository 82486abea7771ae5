# plan_note_staged NAME PATH PLACE notes where a file is staged, for a resumed run to find it.
plan_note_staged() { plan_write_private "$3/$1" %s "$2"; }

# plan_create NAME FOLDER makes a private file, filled by the request's plan_write.
plan_create() {
	plan_path=$2/$1
	(umask 077; set -C; plan_write >"$plan_path") || { rm -f "$plan_path"; return 1; }
}

# plan_receive PATH SIZE reads raw bytes from the shell's own input. Unless the file shows that
# none is left over to be read as commands, the shell ends.
plan_receive() {
	plan_say note go
	plan_say err
	plan_text=$({ head -c "$2" >"$1" && plan_sum "$1"; } 2>&4)
	set -- $? "$2"
	plan_say out
	printf %s "$plan_text"
	plan_say status "$1"
	[ "${plan_text##* }" = "$2" ] || { plan_end; exit; }
} 4>&1

# plan_sum PATH prints a checksum and the length. cksum is POSIX, but a small BusyBox may lack it.
plan_sum() {
	if command -v cksum >/dev/null; then cksum <"$1"; else echo "$(sha256sum <"$1") $(($(wc -c <"$1")))"; fi
}
