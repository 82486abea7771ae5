# make chaos: the long run of the chaos test. SEED picks other rollouts and faults.
set -eu
. scripts/system-hosts.sh

prepare_system_hosts
go test -c -o bin/chaos.test ./internal/tests/chaos
as_root env PLAN_TEST_REQUIRE_SYSTEM=1 bin/chaos.test -test.v -test.timeout 2h \
	-seed "${SEED:-1}" -embedded-faults 800 -system-faults 250
