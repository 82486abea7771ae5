# Prints "because REASON" if the distribution asks for a reboot. If not, and outside a container,
# it prints the running kernel and the installed ones. The function detect_manager sets $manager.
# shellcheck disable=SC2045 # embedded test hosts answer through ls, and these names hold no spaces
: "${manager?}"

markers=$(ls -d /run/reboot-required /run/reboot-needed /run/systemd/container /run/.containerenv /.dockerenv 2>/dev/null)
for marker in $markers; do
	case $marker in /run/reboot-*) echo "because $marker exists"; exit;; esac
done
detect_manager
case $manager in
dnf) asker='dnf -C needs-restarting -r';;
yum) asker='needs-restarting -r';;
*) asker=;;
esac
# The output is read, because status 1 also means that the plugin is missing.
case $($asker 2>/dev/null) in *'Reboot is required'*) echo "because '$asker' asks for it"; exit;; esac
[ -z "$markers" ] || exit 0
echo "running $(uname -r)"
for name in $(ls /boot 2>/dev/null); do
	case $name in
	vmlinu[xz]-[0-9]*) echo "installed ${name#*-}";;
	vmlinu[xz]-*) for release in $(ls /lib/modules 2>/dev/null); do echo "installed $release"; done;;
	esac
done
