# make test-kinds: runs the tests named TestDistro... on the kinds of host in $1. Further arguments go to go test.
set -eu
. scripts/system-hosts.sh

export PLAN_TEST_KINDS="$1"
shift
prepare_system_hosts --kind "$PLAN_TEST_KINDS"

packages=$(grep -rl --include='*_test.go' '^func TestDistro' . | sed 's|/[^/]*$||' | sort -u)
# With the flags of make build, the two share one compilation.
export CGO_ENABLED=0
# shellcheck disable=SC2086 # a list of packages
test_as_root -p $((2 * $(getconf _NPROCESSORS_ONLN))) -trimpath -count=1 -timeout 30m -run ^TestDistro "$@" $packages
