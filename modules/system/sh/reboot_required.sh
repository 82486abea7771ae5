# Prints "because REASON" if the distribution asks for a reboot, and else what the function list_kernels prints.
# It fails if a question gets no answer. The function detect_manager sets $manager.
: "${manager?}" "${markers?}"

because() { echo "because $1"; exit; }

# apt's hooks make the first marker. The second is libzypp's, and is all that "zypper needs-rebooting" looks at.
for marker in $markers; do
	case $marker in /run/reboot-*) because "$marker exists";; esac
done

# Sets $boot to when process 1 started, to the second. In a container that is later than the kernel's boot.
read_boot() {
	boot=$(sed -n 's/^btime //p' /proc/stat) && started=$(cat /proc/1/stat) || exit
	# shellcheck disable=SC2086 # the fields after the command's name are numbers
	set -- ${started##*) }
	boot=$((boot + (${20} + 99) / 100))
}

# Runs a needs-restarting, and fails if that gave no answer. Status 1 stands for yes, and also for every error.
ask() {
	asker=$*
	said=$("$@" 2>&1)
	status=$?
	case $said in *'Reboot is required'*) because "'$asker' asks for it";; esac
	return $status
}

# Does the work of needs-restarting, which minimal systems lack.
ask_rpm() {
	read_boot
	core='kernel kernel-core kernel-rt glibc linux-firmware systemd dbus dbus-broker dbus-daemon microcode_ctl'
	installed=$(rpm -qa --queryformat '%{INSTALLTIME} %{NAME}\n') || exit
	# rpm -qa succeeds on a database that it cannot open.
	[ -n "$installed" ] || { echo 'rpm lists no packages' >&2; exit 1; }
	for word in $installed; do
		case " $core " in *" $word "*) [ "$time" -le $boot ] || because "$word was installed after the boot";; esac
		time=$word
	done
}

unanswered() {
	case $status:$said in
	127:*|*'No such command: needs-restarting'*|*'Unknown argument "needs-restarting"'*|*'no such option: -r'*) ask_rpm;;
	*) printf "'%s' failed with status %s: %s\n" "$asker" $status "$said" >&2; exit 1;;
	esac
}

# An upgrade on Arch or Alpine deletes the running kernel's modules. A host that boots a kernel from elsewhere
# never has them, so the folder must also have changed since the boot.
ask_modules() {
	running=$(uname -r) || exit
	[ -d /lib/modules ] && [ ! -d "/lib/modules/$running" ] || return 0
	read_boot
	changed=$(stat -L -c %Z /lib/modules) || exit
	# shellcheck disable=SC3013 # dash, bash and BusyBox have -nt, which also sees into the first seconds
	if [ "$changed" -gt $boot ] || [ /lib/modules -nt /proc/1 ]; then
		because "/lib/modules has changed since the boot, and has nothing for the running kernel $running"
	fi
}

detect_manager
case $manager in
apt-get|zypper) ;;
dnf) ask dnf -C needs-restarting -r || unanswered;;
# dnf 5 also reads advisories, and fails if a repository's are not in its cache.
dnf5) ask dnf5 -C needs-restarting || ask dnf5 '--disablerepo=*' needs-restarting || unanswered;;
yum) ask needs-restarting -r || unanswered;;
*) ask_modules;;
esac
list_kernels
