# make demo: starts ten hosts, upgrades and reboots them a tenth at a time, and takes them down.
set -eu
. scripts/system-hosts.sh

# The job's record goes with the hosts: it must not become the job that "plan resume" takes up.
scratch=$(mktemp -d "${TMPDIR:-/tmp}/plan-demo-XXXXXX")
chmod 711 "$scratch" # embedded hosts that root starts run as nobody
fleet=$scratch/fleet

finish() {
	trap '' INT TERM HUP
	bin/testfleet down --dir "$fleet"
	rm -rf "$scratch"
	echo "The hosts and the job's record are gone." >&2
}
trap finish EXIT
trap 'exit 130' INT
trap 'exit 143' TERM HUP

if prepare_system_hosts; then
	echo "Starting 10 system hosts: Debian with real systemd, sshd, apt and reboots." >&2
	as_root bin/testfleet up 10 --for 1h --dir "$fleet" >/dev/null
else
	echo "Starting 10 embedded hosts instead: SSH and sh are real, but their packages and reboots are simulated." >&2
	bin/testfleet up 10 --embedded --for 1h --dir "$fleet" >/dev/null
fi

printf '\n$ plan run examples/site.yaml --batch 10%%\n' >&2
bin/plan run examples/site.yaml --batch 10% -i "$fleet/roster.yaml" --ssh-config "$fleet/ssh_config" --state-dir "$scratch/jobs"
