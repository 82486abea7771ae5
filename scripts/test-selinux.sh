# make test-selinux: runs the tests that need a virtual machine. Its arguments go to go test.
set -eu
. scripts/system-hosts.sh

prepare_system_hosts --kind selinux
export CGO_ENABLED=0
test_as_root -trimpath -tags selinux -count=1 -timeout 90m -v -run ^TestSELinux "$@" ./internal/tests/distros ./modules/internal/systemtest
