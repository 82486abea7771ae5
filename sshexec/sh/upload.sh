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
	if command -v cksum >/dev/null; then cksum <"$1"; else echo $(sha256sum <"$1") $(wc -c <"$1"); fi
}

# plan_drop_staged FAMILY INSTANCE removes what an earlier process staged beside the new file.
plan_drop_staged() {
	for plan_file in "${plan_path%/*}/$1"*; do
		case $plan_file in */"$1$2"-*) ;; *) ! plan_ours "$plan_file" || rm -f "$plan_file" ;; esac
	done
}
