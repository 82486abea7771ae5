# Restarts or reloads a service that runs, by the function again of $data. undo.sh runs first.
: "${subject?}" "${data?}"

restore() {
	eval "$data"
	now=$(condition) || return
	[ "$now" = running ] || return 0
	read_unit_files && again || return
	[ "$(condition)" = running ] || { echo "$subject does not run after it has read its old files" >&2; return 1; }
}
