# plan_create NAME FOLDER makes a private file, filled by the request's plan_write.
plan_create() {
	plan_path=$2/$1
	(umask 077; set -C; plan_write >"$plan_path") || { rm -f "$plan_path"; return 1; }
}

plan_sum() {
	if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi
}

# OpenSSL uses the processor's SHA instructions, but is slow to start.
plan_sum_large() {
	if openssl dgst -sha256 -r </dev/null >/dev/null 2>&1; then openssl dgst -sha256 -r; else plan_sum; fi
}

# plan_receive PATH SIZE SHA256 reads raw bytes from the shell's own input. Only the right hash
# proves that none is left over to be read as commands; without it the shell ends.
plan_receive() {
	plan_say note go
	plan_say err
	plan_text=$({ head -c "$2" | { tee "$1" || plan_say note unwritten >&4; } | plan_sum_large; } 2>&4)
	plan_say out
	printf %s "$plan_text"
	plan_say status 0
	[ "${plan_text%% *}" = "$3" ] || { plan_end; exit; }
} 4>&1

# plan_drop_staged FAMILY INSTANCE removes what an earlier process staged beside the new file.
plan_drop_staged() {
	for plan_file in "${plan_path%/*}/$1"*; do
		case $plan_file in */"$1$2"-*) ;; *) ! plan_ours "$plan_file" || rm -f "$plan_file" ;; esac
	done
}
