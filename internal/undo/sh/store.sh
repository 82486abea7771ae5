# What all scripts of undo share. A job's folder, $undo_job, has:
#
#   format     the version of this layout, and of what kinds may rely on
#   log        the IDs of its entries, oldest first; one may be there twice
#   size       the KiB that it takes
#   kind.HASH  the script of a kind
#   KEY        an empty file, once the entries KEY.1, KEY.2... are whole and on the disk
#   last.RUN.ID  an empty file for each entry that comes last in its state run
#   KEY.N/     an entry: about, subject, data, saved, cannot; the states before, made and after; and the
#              marks foreign (changed by others between two runs of the job), began, done and due
: "${undo_jid?}"

if [ -O /var/lib ] && [ -w /var/lib ]; then
	undo_root=/var/lib/sshplan/undo
else
	# Other machines may share this home.
	undo_machine=
	[ ! -r /etc/machine-id ] || read -r undo_machine </etc/machine-id
	undo_root=$HOME/.sshplan/undo$undo_machine
fi
undo_job=$undo_root/$undo_jid
undo_nl=$(printf '\nx')
undo_nl=${undo_nl%x}

undo_format=1
undo_check_format() {
	{ [ -s "$undo_job/format" ] && read -r undo_line <"$undo_job/format" && [ "$undo_line" != "$undo_format" ]; } || return 0
	echo "$undo_job has the format $undo_line, which needs a newer release of plan" >&2
	exit 1
}

# undo_read FILE sets $undo_text, without a process. It is for short texts.
undo_read() {
	undo_text='' undo_line=''
	[ -e "$1" ] || return 0
	while IFS= read -r undo_line; do undo_text=$undo_text$undo_line$undo_nl; done <"$1"
	undo_text=$undo_text$undo_line
}

# undo_open ID sets the variables of an entry. It fails if that is not whole.
undo_open() {
	entry=$undo_job/$1
	{ [ -e "${entry%.*}" ] && [ -s "$entry/about" ]; } || return
	# shellcheck disable=SC2034 # other scripts read them
	read -r undo_kind undo_flags undo_name undo_run undo_call undo_label <"$entry/about" || return
	undo_read "$entry/data"
	# shellcheck disable=SC2034 # kinds read it
	data=$undo_text
	undo_read "$entry/subject"
	subject=$undo_text
}

undo_has() { case $undo_flags in *"$1"*) ;; *) return 1;; esac; }

# Sets what a kind may leave out.
# shellcheck disable=SC2317,SC2329 # kinds and other scripts call them
undo_defaults() {
	each() { thing "$subject" "$data"; }
	check() { :; }
	save() { :; }
	state() { echo stateless; }
	acted() { :; }
	same() { [ "$1" = "$2" ]; }
	restore() { :; }
	cannot() { printf '%s\n' "$*" >>"$undo_notes"; }
}

# undo_do FUNCTION [ARGUMENT...] calls a function of the open entry's kind.
undo_do() (
	undo_defaults
	undo_notes=$entry/cannot
	# shellcheck disable=SC1090 # it is a module's
	. "$undo_job/kind.$undo_kind" && "$@"
) </dev/null

# undo_is NAME tells whether $undo_now is the entry's state of that name.
undo_is() { [ -s "$entry/$1" ] && undo_then=$(cat "$entry/$1") && undo_do same "$undo_now" "$undo_then"; }

undo_look() { undo_now=$(undo_do state); }

# undo_note NAME stores $undo_now. A state that is cut short only fails to match.
undo_note() { printf '%s\n' "$undo_now" >"$entry/$1"; }

# undo_each FUNCTION calls it for each whole entry, oldest first, with $undo_id. It fails if one of the calls has.
undo_each() {
	[ -e "$undo_job/log" ] || return 0
	undo_status=0
	while read -r undo_id <&4; do
		if undo_open "$undo_id"; then "$1" || undo_status=1; fi
	done 4<"$undo_job/log"
	return "$undo_status"
}

# Notes how a state has left the open entry's thing.
undo_seal() {
	{ [ ! -s "$entry/made" ] && [ ! -e "$entry/done" ] && ! undo_has n; } || return 0
	undo_do acted >&2 && undo_look && undo_note after && undo_note made
}

# Puts paths and all below them on the disk. An old sync takes no paths, and writes out everything.
undo_sync() { find "$@" \( -type f -o -type d \) -exec sync {} + 2>/dev/null || sync; }
undo_flush() { sync "$@" 2>/dev/null || sync; }

undo_remove() { rm -rf "$@" 2>/dev/null || { chmod -R u+rwx "$@" && rm -rf "$@"; }; }
