GOLANGCI_LINT_VERSION := 2.12.2
KINDS := debian12,debian13,rocky,suse,arch,alpine

.PHONY: build testfleet demo test test-kinds test-long test-dnf5 test-ubuntu test-selinux test-servers test-vagrant lint docs dist sim chaos bench

build:
	CGO_ENABLED=0 go build -trimpath -o bin/plan ./cmd/plan

testfleet:
	CGO_ENABLED=0 go build -trimpath -o bin/testfleet ./cmd/testfleet

# A rolling upgrade, with reboots, of ten throwaway hosts.
demo: build testfleet
	@sh scripts/demo.sh

# The tests, on system hosts too where they can run. TESTFLAGS go to go test.
# Those named TestDistro... are left to test-kinds.
test: testfleet
	@sh scripts/test.sh -skip ^TestDistro $(TESTFLAGS)

# The tests named TestDistro..., on each of KINDS.
test-kinds: testfleet
	@sh scripts/test-kinds.sh $(KINDS) $(TESTFLAGS)

# Both, with the slow tests and variants that they leave out.
test-long: testfleet
	@sh scripts/test.sh -tags long $(TESTFLAGS)
	@sh scripts/test-kinds.sh $(KINDS) -tags long $(TESTFLAGS)

# The tests named TestDistro..., on hosts that are built from Debian's unstable release.
test-dnf5: testfleet
	@sh scripts/test-kinds.sh fedora -tags long $(TESTFLAGS)

test-ubuntu: testfleet
	@sh scripts/test-kinds.sh ubuntu -tags long $(TESTFLAGS)

# SELinux and a real kernel upgrade, in an emulated machine.
test-selinux: testfleet
	@sh scripts/test-selinux.sh $(TESTFLAGS)

# Real databases, web servers, firewalls and container engines, on one large host.
test-servers: testfleet
	@sh scripts/test-servers.sh $(TESTFLAGS)

# A rollout on real virtual machines; see docs/guides/vagrant.md.
test-vagrant:
	go test -tags vagrant -count=1 -timeout 60m -v ./testenv/vagrant

lint:
	@sh scripts/lint.sh $(GOLANGCI_LINT_VERSION)

# The module reference, from the modules' declarations.
docs: build
	bin/plan __generate modules docs/reference/modules

# Archives, Debian packages and checksums in dist/. VERSION and PLATFORMS may be set.
dist:
	@sh scripts/dist.sh

# Jobs under faults, on hosts in memory.
sim:
	@sh scripts/sim.sh

# The same jobs under faults, on real hosts.
chaos: testfleet
	@sh scripts/chaos.sh

# The figures of the manual. BENCHFLAGS go to the program.
bench: build testfleet
	go run ./internal/tests/bench $(BENCHFLAGS)
