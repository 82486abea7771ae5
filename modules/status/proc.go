package status

import (
	"strconv"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
)

// procFiles are the functions that only read a file of /proc.
var procFiles = []struct {
	name, file, help string
	parse            func(text string) value.Value
}{
	{"version", "version", "Return the kernel's version line.", func(text string) value.Value { return strings.TrimSpace(text) }},
	{"loadavg", "loadavg", "Return the load averages.", func(text string) value.Value { return named(strings.Fields(text), "1-min 5-min 15-min") }},
	{"cpuinfo", "cpuinfo", "Describe the last processor.", parseCPUInfo},
	{"cpustats", "stat", "Return the processors' counters.", byLine(parseCPUStat)},
	{"meminfo", "meminfo", "Return the memory's counters.", byLine(parseMemory)},
	{"vmstats", "vmstat", "Return the counters of virtual memory.", byLine(func(words []string) (string, value.Value) { return words[0], number(words[1]) })},
	{"diskstats", "diskstats", "Return the disks' counters.", byLine(parseDisk)},
	{"netdev", "net/dev", "Return the network interfaces' counters.", parseInterfaces},
	{"netstats", "net/netstat", "Return the network protocols' counters.", parseProtocols},
}

func number(word string) value.Value {
	if n, err := strconv.Atoi(word); err == nil {
		return n
	}
	if f, err := strconv.ParseFloat(word, 64); err == nil && strings.Contains(word, ".") {
		return f
	}
	return word
}

// named gives the first words their names, as numbers where they are such.
func named(words []string, names string) *value.Map {
	m := value.NewMap()
	for i, name := range strings.Fields(names) {
		if i < len(words) {
			m.Set(name, number(words[i]))
		}
	}
	return m
}

// byLine makes a map of the lines that have two words or more.
func byLine(entry func(words []string) (string, value.Value)) func(string) value.Value {
	return func(text string) value.Value {
		m := value.NewMap()
		for line := range strings.Lines(text) {
			if words := strings.Fields(line); len(words) > 1 {
				m.Set(entry(words))
			}
		}
		return m
	}
}

func parseCPUInfo(text string) value.Value {
	m := value.NewMap()
	for line := range strings.Lines(text) {
		key, content, found := strings.Cut(line, ":")
		if key = strings.TrimSpace(key); key == "flags" {
			m.Set(key, value.Strings(strings.Fields(content)))
		} else if found {
			m.Set(key, strings.TrimSpace(content))
		}
	}
	return m
}

func parseCPUStat(words []string) (string, value.Value) {
	listKey := map[string]string{"intr": "irqs", "softirq": "softirqs"}[words[0]]
	switch {
	case words[0] == "cpu":
		return words[0], named(words[1:], "user nice system idle iowait irq softirq steal")
	case listKey == "":
		return words[0], number(words[1])
	}
	counts := value.NewList()
	for _, word := range words[2:] {
		counts.Append(number(word))
	}
	return words[0], value.MapOf("total", number(words[1]), listKey, counts)
}

func parseMemory(words []string) (string, value.Value) {
	counter := value.MapOf("value", words[1])
	if len(words) > 2 {
		counter.Set("unit", words[2])
	}
	return strings.TrimSuffix(words[0], ":"), counter
}

func parseDisk(words []string) (string, value.Value) {
	return words[min(2, len(words)-1)], named(words, `major minor device reads_issued reads_merged sectors_read ms_spent_reading
		writes_completed writes_merged sectors_written ms_spent_writing io_in_progress ms_spent_in_io weighted_ms_spent_in_io`)
}

func parseInterfaces(text string) value.Value {
	m := value.NewMap()
	for line := range strings.Lines(text) {
		if name, counters, found := strings.Cut(strings.TrimSpace(line), ":"); found {
			device := named(strings.Fields(counters), `rx_bytes rx_packets rx_errs rx_drop rx_fifo rx_frame rx_compressed rx_multicast
				tx_bytes tx_packets tx_errs tx_drop tx_fifo tx_colls tx_carrier tx_compressed`)
			device.Set("iface", name)
			m.Set(name, device)
		}
	}
	return m
}

// parseProtocols reads pairs of lines: names, and then numbers.
func parseProtocols(text string) value.Value {
	m, headers := value.NewMap(), map[string]string{}
	for line := range strings.Lines(text) {
		protocol, rest, _ := strings.Cut(line, ":")
		if names, seen := headers[protocol]; seen {
			m.Set(protocol, named(strings.Fields(rest), names))
		}
		headers[protocol] = rest
	}
	return m
}
