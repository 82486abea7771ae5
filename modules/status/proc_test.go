package status

import (
	"testing"

	"github.com/sshplan/sshplan/internal/value"
)

func TestProcFiles(t *testing.T) {
	samples := map[string]struct{ text, path, want string }{
		"version":   {"Linux version 6.1\n", "", "'Linux version 6.1'"},
		"loadavg":   {"0.50 1.00 2.25 1/200 999\n", "", "{'1-min': 0.5, '5-min': 1.0, '15-min': 2.25}"},
		"cpuinfo":   {"processor\t: 0\nflags\t: fpu vme\n\nprocessor\t: 1\n", "", "{'processor': '1', 'flags': ['fpu', 'vme']}"},
		"cpustats":  {"cpu  1 2 3 4\nintr 9 4 5\nctxt 7\n", "", "{'cpu': {'user': 1, 'nice': 2, 'system': 3, 'idle': 4}, 'intr': {'total': 9, 'irqs': [4, 5]}, 'ctxt': 7}"},
		"meminfo":   {"MemTotal:  16 kB\nHugePages_Total:  0\n", "", "{'MemTotal': {'value': '16', 'unit': 'kB'}, 'HugePages_Total': {'value': '0'}}"},
		"vmstats":   {"pgfault 12\n", "", "{'pgfault': 12}"},
		"diskstats": {"   8  0 sda 1 2 3 4 5 6 7 8 9 10 11 12\n", "sda:weighted_ms_spent_in_io", "11"},
		"netdev":    {"Inter-| Receive\n face |bytes\n  eth0:123456789 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16\n", "eth0:tx_bytes", "9"},
		"netstats":  {"TcpExt: A B\nTcpExt: 1 2\n", "", "{'TcpExt': {'A': 1, 'B': 2}}"},
	}
	for _, f := range procFiles {
		sample := samples[f.name]
		got := f.parse(sample.text)
		if sample.path != "" {
			got, _ = value.Traverse(got, sample.path, ":")
		}
		if value.Repr(got) != sample.want {
			t.Errorf("%s: got %s, want %s", f.name, value.Repr(got), sample.want)
		}
	}
}
