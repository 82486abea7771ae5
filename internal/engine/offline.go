package engine

import (
	"context"
	"net"
	"sync/atomic"

	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/sshexec"
)

// offlineLink is the link of a job that only checks. It answers nothing, and counts the questions.
type offlineLink struct{ asked atomic.Int64 }

func (l *offlineLink) refuse() error {
	l.asked.Add(1)
	return errNeedsHost
}

func (l *offlineLink) Run(context.Context, ...sshexec.Command) ([]sshexec.Output, error) {
	return nil, l.refuse()
}

func (l *offlineLink) RunJob(context.Context, sshexec.Job) (sshexec.JobResult, error) {
	return sshexec.JobResult{}, l.refuse()
}

func (l *offlineLink) Upload(context.Context, sshexec.Upload) (string, error) { return "", l.refuse() }

func (l *offlineLink) Dial(context.Context, string) (net.Conn, error) { return nil, l.refuse() }

func (l *offlineLink) Forget(string) {}

func (l *offlineLink) LastBoot() sshexec.Boot { return "" }

func (l *offlineLink) Close() error { return nil }

// unrecorded is a journal that keeps nothing.
type unrecorded struct{}

func (unrecorded) Keep(...[]byte) error                     { return nil }
func (unrecorded) Append(result.Event, *result.Event) error { return nil }
func (unrecorded) Sync() error                              { return nil }
func (unrecorded) Close(bool) error                         { return nil }

// standInGrains lets templates that branch on grains be checked without a host, as for Debian 12.
func standInGrains(n *node) *value.Map {
	id := n.ID()
	grains := value.MapOf(
		"os", "Debian", "os_family", "Debian", "osrelease", "12", "osmajorrelease", 12, "osrelease_info", value.NewList(12),
		"oscodename", "bookworm", "osfinger", "Debian-12", "osfullname", "Debian GNU/Linux", "lsb_distrib_codename", "bookworm",
		"osarch", "amd64", "cpuarch", "x86_64", "kernel", "Linux", "kernelrelease", "6.1.0", "init", "systemd", "virtual", "physical",
		"host", id, "nodename", id, "localhost", id, "fqdn", id, "domain", "", "machine_id", "", "num_cpus", 1, "mem_total", 1024,
		"ipv4", value.NewList("127.0.0.1"), "ip4_interfaces", value.MapOf("lo", value.NewList("127.0.0.1")),
		"saltversion", "3006.0", "saltversioninfo", value.NewList(3006, 0),
	)
	return n.withOwnGrains(grains)
}
