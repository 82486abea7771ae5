package inventory

import (
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"

	"github.com/sshplan/sshplan/internal/text/hostrange"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/inventory/internal/ansible"
)

// An address is one [user@]host[:port] of a plain list.
type address struct {
	user, host string
	port       int
	at         value.Origin
}

// settings returns the address as a roster's keys, of which "host" is the first.
func (a *address) settings() []setting {
	settings := []setting{{name: "host", value: a.host, at: a.at}}
	if a.user != "" {
		settings = append(settings, setting{name: "user", value: a.user, at: a.at})
	}
	if a.port != 0 {
		settings = append(settings, setting{name: "port", value: a.port, at: a.at})
	}
	return settings
}

func cutUser(text string, at value.Origin) (user, rest string, err error) {
	text = strings.TrimPrefix(strings.TrimSpace(text), "ssh://")
	i := strings.LastIndex(text, "@")
	if user, rest = text[:max(i, 0)], text[i+1:]; strings.Contains(user, ":") {
		return "", "", errorAt(at, "a password cannot be part of an address; put it in a roster, as passwd")
	}
	return user, rest, nil
}

// parseAddresses returns several addresses if the host has a range, as web[1:3] does.
func parseAddresses(text string, at value.Origin) ([]address, error) {
	user, text, err := cutUser(text, at)
	if err != nil {
		return nil, err
	}
	hosts, port, err := ansible.Expand(text)
	if err != nil {
		return nil, errorAt(at, "%w", err)
	}
	addresses := make([]address, len(hosts))
	for i, host := range hosts {
		addresses[i] = address{user, host, port, at}
	}
	return addresses, nil
}

// isAddressList tells a list on the command line from the name of a missing file.
func isAddressList(spec string) bool {
	if strings.ContainsAny(strings.ReplaceAll(spec, "ssh://", ""), `/\`) {
		return false
	}
	_, err := netip.ParseAddr(spec)
	return err == nil || strings.ContainsAny(spec, ",@:[")
}

// tableRow matches a name that is followed by an IP address or a port.
var tableRow = regexp.MustCompile(`^\s*[A-Za-z][\w.-]*\s*,\s*[\d.]+\s*(,|$)`)

// readList adds addresses that are set apart by lines or commas.
func (l *loader) readList(text string, at value.Origin, countLines bool) error {
	list := value.NewList()
	rows := 0 // that look like those of a table
	for line := range strings.Lines(text) {
		if countLines {
			at.Line++
		}
		line, _, hasComment := strings.Cut(line, "#")
		if strings.HasPrefix(strings.TrimSpace(line), ";") {
			continue
		}
		if hasComment && line != "" && line == strings.TrimRight(line, " \t") {
			l.warn(errorAt(at, "a # cuts this line short; for a comment, put a space before it").Error())
		}
		if strings.Contains(line, ",") && tableRow.MatchString(line) {
			if rows++; rows == 2 {
				l.warn(errorAt(at, "each item between commas is taken for a host; if this is a table, put a header such as name,address above it").Error())
			}
		}
		for item := range hostrange.Split(line) {
			if list.AppendAt(item, at); list.Len() > ansible.MaxHosts {
				return errorAt(at, "the inventory has more than %d hosts", ansible.MaxHosts)
			}
		}
	}
	return l.readAddresses(list)
}

func (l *loader) readAddresses(list *value.List) error {
	var all []address
	for i, item := range list.Items {
		at := list.Origin(i)
		text, err := setting{name: "an item of a list of hosts", value: item, at: at}.text()
		if err != nil {
			return err
		}
		addresses, err := parseAddresses(text, value.Origin{File: at.File, Line: at.Line})
		if err != nil {
			return err
		}
		if all = append(all, addresses...); len(all) > ansible.MaxHosts {
			return errorAt(at, "the inventory has more than %d hosts", ansible.MaxHosts)
		}
	}
	return l.addAddresses(all)
}

// addAddresses names each host by its address, and adds the port only where one
// address has several. The hosts join Ansible's, as such a file is valid INI too.
func (l *loader) addAddresses(all []address) error {
	portOf, manyPorts := map[string]int{}, map[string]bool{}
	for _, a := range all {
		if port, seen := portOf[a.host]; seen && port != a.port {
			manyPorts[a.host] = true
		}
		portOf[a.host] = a.port
	}
	userOf := map[string]string{}
	for _, a := range all {
		id, vars := a.host, value.NewMap()
		if a.port != 0 {
			vars.SetAt("ansible_port", a.port, a.at, a.at)
			if manyPorts[a.host] {
				id = net.JoinHostPort(a.host, strconv.Itoa(a.port))
				vars.SetAt("ansible_host", a.host, a.at, a.at)
			}
		}
		if a.user != "" {
			vars.SetAt("ansible_user", a.user, a.at, a.at)
		}
		if user, seen := userOf[id]; seen && user != a.user {
			return errorAt(a.at, "%s is listed twice, with different users; keep one", id)
		}
		userOf[id] = a.user
		l.graph.AddHost(id, vars, a.at)
	}
	return nil
}
