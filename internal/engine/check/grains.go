package check

import (
	"github.com/sshplan/sshplan/internal/engine/job"
	"github.com/sshplan/sshplan/internal/value"
)

func (c *checker) assumeGrains(n *job.Node) {
	if n.KnownGrains() == nil {
		n.SetGrains(standInGrains(n.ID()), nil)
	}
}

func (c *checker) noteAssumedGrains() {
	c.skip(value.Origin{}, "Templates that read grains were checked with those of a Debian 12 host, under the inventory's.")
}

// standInGrains lets templates that branch on grains be checked without a host, as for Debian 12.
func standInGrains(id string) *value.Map {
	return value.MapOf(
		"os", "Debian", "os_family", "Debian", "osrelease", "12", "osmajorrelease", 12, "osrelease_info", value.NewList(12),
		"oscodename", "bookworm", "osfinger", "Debian-12", "osfullname", "Debian GNU/Linux", "lsb_distrib_codename", "bookworm",
		"osarch", "amd64", "cpuarch", "x86_64", "kernel", "Linux", "kernelrelease", "6.1.0", "init", "systemd", "virtual", "physical",
		"host", id, "nodename", id, "localhost", id, "fqdn", id, "domain", "", "machine_id", "", "num_cpus", 1, "mem_total", 1024,
		"ipv4", value.NewList("127.0.0.1"), "ip4_interfaces", value.MapOf("lo", value.NewList("127.0.0.1")),
		"saltversion", "3006.0", "saltversioninfo", value.NewList(3006, 0),
		"pythonversion", value.NewList(3, 11, 2, "final", 0), "pythonexecutable", "/usr/bin/python3",
	)
}
