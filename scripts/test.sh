# make test: runs every test that can run here. Its arguments go to go test.
set -eu
. scripts/system-hosts.sh

if [ "$(go env CGO_ENABLED)" = 1 ] && command -v "$(go env CC | cut -d' ' -f1)" >/dev/null; then
	set -- -race "$@"
else
	echo "There is no C compiler, so the tests run without the race detector." >&2
fi

if ! prepare_system_hosts --tools; then
	echo "The tests on system hosts will be skipped; those on embedded hosts will run." >&2
elif [ "$(id -u)" = 0 ]; then
	export PLAN_TEST_REQUIRE_SYSTEM=1
else
	# Only the test programs run as root, so nothing of root's lands in your build cache.
	go mod download
	set -- -exec "sudo -n env PLAN_TEST_REQUIRE_SYSTEM=1 'PATH=$PATH:/usr/sbin:/sbin' 'GOMODCACHE=$(go env GOMODCACHE)'
		GOFLAGS=-buildvcs=false 'PLAN_TESTENV_CACHE=${PLAN_TESTENV_CACHE-}'" "$@"
fi

exec go test -timeout 30m "$@" ./...
