package inventory

import (
	"strings"

	"github.com/sshplan/sshplan/internal/text/hostrange"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/inventory/internal/ansible"
)

// expandRanges returns the names that a text stands for. Brackets that hold no range stay.
func expandRanges(text string, at value.Origin) ([]string, error) {
	if !strings.Contains(text, "[") {
		return []string{text}, nil
	}
	names, err := hostrange.Expand(text, hostrange.IsRange, ansible.MaxHosts)
	if err != nil {
		return nil, errorAt(at, "host '%s': %w", text, err)
	}
	return names, nil
}

// checkPairs wants one address for all the names of a range, or one for each.
func checkPairs(entry string, names, addresses int, at value.Origin) error {
	if addresses != 1 && addresses != names {
		return errorAt(at, "'%s' has a range of %d addresses for %d names; give one address, or one for each name", entry, addresses, names)
	}
	return nil
}

// makeRoom refuses, before they are made, more hosts than an inventory may have, or more data. Each of the hosts gets size values.
func (l *loader) makeRoom(hosts, size int, at value.Origin) error {
	if len(l.layers)+hosts > ansible.MaxHosts {
		return errorAt(at, "the inventory has more than %d hosts", ansible.MaxHosts)
	}
	return l.graph.Spend(hosts*max(size, 1), at) // a bare name counts too, as ranges may repeat it without end
}

// sizeOf counts the values that settings copy into a host.
func sizeOf(settings []setting) (size int) {
	for _, s := range settings {
		size += value.Count(s.value)
	}
	return size
}
