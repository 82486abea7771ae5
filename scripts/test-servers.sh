# make test-servers: runs the tests against real databases, web servers, firewalls and container engines. Its arguments go to go test.
set -eu
. scripts/system-hosts.sh

prepare_system_hosts --kind servers
export CGO_ENABLED=0
test_as_root -trimpath -tags servers -count=1 -timeout 60m -skip ^TestDistro "$@" ./modules/internal/servertest ./modules/internal/systemtest
test_as_root -trimpath -tags servers -count=1 -run ^TestLockoutByFirewall "$@" ./internal/tests/e2e
