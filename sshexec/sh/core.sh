# What every request relies on. The controller sets plan_token, plan_tag and plan_become first.
# Whole-line comments and indentation are dropped before sending.
# shellcheck disable=SC2034,SC2154 # the controller and the other files share these variables
PLAN_LC_ALL=${LC_ALL-} PLAN_LANGUAGE=${LANGUAGE-}
export LC_ALL=C
unset LANGUAGE
# As for a service, PATH has all the system's folders, with those of /usr/local ahead of them.
# What the login has put in front stays in front.
plan_text=:$PATH:
for plan_d in /usr/sbin /usr/bin /sbin /bin; do
	case $plan_text in *:$plan_d:*) plan_text=${plan_text%%:"$plan_d":*}: ;; esac
	case :$PATH: in *:$plan_d:*) ;; *) PATH=$PATH:$plan_d ;; esac
done
PATH=${PATH#"${plan_text#:}"}
for plan_d in /usr/local/bin /usr/local/sbin; do
	case $plan_text in *:$plan_d:*) ;; *) PATH=$plan_d:$PATH ;; esac
done
PATH=${plan_text#:}$PATH
export PATH
# Who logged in. For root, su leaves that name in the environment, where sudo and doas put root's.
plan_login=${SUDO_USER:-${DOAS_USER:-${LOGNAME-}}}
[ "$plan_become" = su ] && [ -O / ] && export LOGNAME=root USER=root

# One write, so a frame stays whole among other processes' output.
plan_say() { printf '\036%s %s %s\n' "$plan_token" "$plan_id" "$*"; }
plan_end() { plan_say end; plan_say end >&2; }

plan_run() {
	plan_say out
	plan_say err >&2
	(eval "set --;$1")
	plan_say status $?
	plan_say close >&2
}

# A terminal has one stream, so stderr waits in a variable.
plan_run_tty() {
	plan_say out
	{ plan_text=$( (eval "set --;$1") 2>&1 >&3 3>&-; echo ".$?"); } 3>&1
	plan_say err
	printf %s "${plan_text%.*}"
	plan_say status "${plan_text##*.}"
	plan_text=
}

# plan_alive PID START: the start time tells a process from a later one with its PID.
plan_alive() { plan_stamp "$1" && [ "$plan_start" = "$2" ]; }

# plan_clock_within FROM TO: is the host's clock within these seconds?
plan_clock_within() { plan_now=$(date +%s) && [ "$plan_now" -ge "$1" ] && [ "$plan_now" -le "$2" ]; } 2>/dev/null

# plan_fence FAMILY kills the other shells whose tag starts so, and their subshells.
plan_fence() {
	if [ -r /proc/self/cmdline ]; then
		# shellcheck disable=SC2013 # these names have no spaces
		for plan_file in $(grep -l -e "$1" /proc/[0-9]*/cmdline); do
			plan_text='' plan_pid=${plan_file#/proc/}
			read -r plan_text <"$plan_file"
			plan_kill_shell "$1" "${plan_pid%/*}" "$plan_text"
		done
	else
		ps -A -o pid= -o args= | while read -r plan_pid plan_text; do
			plan_kill_shell "$1" "$plan_pid" "$plan_text"
		done
	fi
} 2>/dev/null
plan_kill_shell() { case $3 in *"$plan_tag"*) ;; */bin/sh*"$1"*) kill -9 "$2" ;; esac; }

plan_has_selinux() { [ -e /sys/fs/selinux/enforce ]; }

plan_hello() {
	plan_boot_id=- plan_init=- plan_age=-
	plan_text=$(exec cat /proc/uptime /proc/sys/kernel/random/boot_id /proc/1/stat 2>/dev/null)
	set -f
	IFS='
'
	# shellcheck disable=SC2086 # split into lines
	set -- $plan_text
	unset IFS
	for plan_text; do
		# shellcheck disable=SC2086 # split into the fields after the program's name
		case $plan_text in
		'1 ('*) set -- ${plan_text##*) }; plan_init=${20:--} ;;
		*-*-*-*-*) plan_boot_id=$plan_text ;;
		*.*) plan_age=${plan_text%% *} ;;
		esac
	done
	set +f
	plan_boot=$plan_boot_id/$plan_init
	plan_say note user "${LOGNAME-} ${HOME-}"
	plan_say note tmp "$plan_tmp"
	! plan_has_selinux || plan_say note selinux
	plan_say note hello "$plan_boot_id" "$plan_init" "$plan_age"
	plan_end
}
