# Puts back whether a service is enabled or masked, and stops it if the action has started it. snapshot.sh, links.sh and undo.sh run first.
# The links themselves are kept, as an order to disable also removes those that an order to enable does not make.
: "${data?}" "${entry?}" "${init?}" "${tab?}"

list_records() {
	list_links /etc/systemd/system /run/systemd/system /etc/rc[0-6S].d /etc/rc.d /etc/runlevels || return
	[ -e "$entry/saved/ran" ] || { now=$(condition) && { [ "$now" != running ] || printf 'service\trunning\n'; }; }
}

save() {
	eval "$data"
	now=$(condition) && mkdir "$entry/saved" || return
	[ "$now" != running ] || true >"$entry/saved/ran" || return
	list_before
}

# A service that the action has started, and that has ended since, is no reason to refuse.
same() { [ "$1" = "$2" ] || { [ -n "$2" ] && [ "$1" = "$(printf '%s\n' "$2" | grep -v "^service$tab")" ]; }; }

state() { eval "$data"; differences; }

acted() { eval "$data"; list_after ""; }

restore() {
	eval "$data"
	found=$(differences) || return
	if printf '%s\n' "$found" | grep -q "^service$tab"; then
		true >"$(stop_mark)" && order stop || return
		[ "$init" != systemd ] || order reset-failed 2>/dev/null
	fi
	printf '%s\n' "$found" | grep -q '^/' || return 0
	restore_links "$found" && { [ "$init" != systemd ] || systemctl daemon-reload; }
}
