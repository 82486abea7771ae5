# make chaos: the long run of the chaos test. SEED picks other plans and faults.
set -eu
. scripts/system-hosts.sh

prepare_system_hosts
go test -c -o bin/chaos.test ./internal/tests/chaos
as_root env PLAN_TEST_REQUIRE_SYSTEM=1 bin/chaos.test -test.v -test.timeout 2h -test.parallel 2 -seed "${SEED:-1}" \
	-embedded-faults 1600 -embedded-fleets 3 -system-faults 400 -system-fleets 1
