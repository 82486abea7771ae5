# Sourced by the scripts that start hosts, in the project's folder.

# as_root runs a command as root, with the settings that building an image needs.
as_root() {
	if [ "$(id -u)" = 0 ]; then
		"$@"
	else
		sudo -n env PATH="$PATH:/usr/sbin:/sbin" PLAN_TESTENV_CACHE="${PLAN_TESTENV_CACHE-}" \
			${http_proxy:+"http_proxy=$http_proxy"} ${no_proxy:+"no_proxy=$no_proxy"} "$@"
	fi
}

# prepare_system_hosts [--tools | --kind KINDS] installs what system hosts need, and builds their
# images. --tools adds what only the tests need. If system hosts cannot run here, it says why and fails.
prepare_system_hosts() {
	if [ "$(uname -s)" != Linux ] || ! command -v apt-get >/dev/null; then
		echo "System hosts need Linux with apt." >&2
		return 1
	fi
	if ! as_root true 2>/dev/null; then
		echo "System hosts need root or passwordless sudo." >&2
		return 1
	fi
	case $* in
	--tools) more='ansible-core gpg gpg-agent' ;;
	*selinux*) more='qemu-system-x86 e2fsprogs' ;;
	*) more= ;;
	esac
	missing=
	for package in mmdebstrap systemd-container debian-archive-keyring openssh-client $more; do
		[ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing="$missing $package"
	done
	if [ -n "$missing" ]; then
		echo "Installing what system hosts need, with apt-get:$missing" >&2
		as_root apt-get -qq update || : # one broken source need not matter
		# shellcheck disable=SC2086 # a list of packages
		as_root env DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1 \
			apt-get -qqy --no-install-recommends --no-remove install $missing >/dev/null || return 1
	fi
	as_root bin/testfleet check "$@"
}

# test_as_root ARGUMENT... is go test, with tests that may start system hosts, and must not skip them.
test_as_root() {
	if [ "$(id -u)" = 0 ]; then
		PLAN_TEST_REQUIRE_SYSTEM=1 go test "$@"
	else
		# Only the test programs run as root, so nothing of root's lands in your build cache.
		go mod download
		go test -exec "sudo -n env PLAN_TEST_REQUIRE_SYSTEM=1 'PATH=$PATH:/usr/sbin:/sbin' 'GOMODCACHE=$(go env GOMODCACHE)'
			GOFLAGS=-buildvcs=false 'PLAN_TESTENV_CACHE=${PLAN_TESTENV_CACHE-}' 'PLAN_TEST_KINDS=${PLAN_TEST_KINDS-}'" "$@"
	fi
}
