# The floor: OpenSSH and a hand-written script, which reports nothing.
# Usage: openssh.sh WORK WIDTH SSH_CONFIG HOST...
work=$1 width=$2 config=$3
shift 3
if [ $# -gt 1 ]; then
	printf '%s\n' "$@" | xargs -n 1 -P "$width" sh "$0" "$work" 1 "$config"
	exit
fi
host=$1

# This key exchange takes the least CPU time.
remote() { ssh -F "$config" -o KexAlgorithms=curve25519-sha256 "$host" "$@"; }

case $work in
command) remote touch /run/called ;;
site) remote sh <openssh-site.sh ;;
server)
	# One connection serves the script and, if the folder is not as it should be, tar.
	stale=$({ cat openssh-server.sh; echo "cd /srv; sha256sum -c --status 2>/dev/null <<END || echo stale"; cat static.sums; echo END; } |
		remote -S "control-$host" -o ControlMaster=yes -o ControlPersist=2 sh) || exit
	[ -z "$stale" ] || tar -c static | remote -S "control-$host" tar -C /srv -x || exit
	remote -S "control-$host" -qO exit
	;;
patch)
	remote 'apt-get -qqy upgrade && reboot'
	until remote 'test ! -e /run/old-boot && systemctl is-active ssh'; do sleep 0.2; done
	;;
esac
