# make test: runs the tests that can run here. Its arguments go to go test.
set -eu
. scripts/system-hosts.sh
. scripts/sops.sh

if [ "$(go env CGO_ENABLED)" = 1 ] && command -v "$(go env CC | cut -d' ' -f1)" >/dev/null; then
	set -- -race "$@"
else
	echo "There is no C compiler, so the tests run without the race detector." >&2
fi

# A program under the race detector otherwise sleeps for a second as it ends.
export GORACE=atexit_sleep_ms=0
# Tests wait for their hosts about half of the time, so several share a core.
lanes=$((2 * $(getconf _NPROCESSORS_ONLN)))
set -- -p $lanes -parallel $lanes "$@"
# Those that wait the longest start first, so that no core is idle at the end.
set -- "$@" ./internal/tests/e2e ./sshexec/... ./internal/tests/released ./testenv ./...

if prepare_system_hosts --tools; then
	test_as_root -timeout 30m "$@"
else
	echo "The tests on system hosts will be skipped; those on embedded hosts will run." >&2
	go test -timeout 30m "$@"
fi
