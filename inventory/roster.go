package inventory

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/sshplan/sshplan/internal/text/suggest"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/inventory/internal/ansible"
)

// rosterData are the keys that play no part in a login.
var rosterData = []string{"groups", "grains", "pillar", "mine_functions", "minion_opts"}

func isDefaultsKey(name string) bool { return name == "roster_defaults" || name == "defaults" }

func isNodegroupsKey(name string) bool {
	return name == "nodegroups" || name == "ssh_list_nodegroups" || name == "groups"
}

// readRoster adds Salt's flat roster, whose relative paths start from dir.
func (l *loader) readRoster(roster *value.Map, dir string) error {
	var entries []setting
	defaults, err := l.givenDefaults(dir)
	if err != nil {
		return err
	}
	for key := range roster.All() {
		s := settingOf(roster, key)
		isProfile, err := isSDBProfile(s)
		switch {
		case isProfile:
		case isDefaultsKey(s.name):
			var more []setting
			more, err = l.rosterSettings(s, dir)
			defaults = append(defaults, more...)
		case isNodegroupsKey(s.name):
			err = l.readNodegroups(s)
		case !strings.HasPrefix(s.name, "."): // such a key only holds a YAML anchor
			entries = append(entries, s)
		}
		if err != nil {
			return err
		}
	}
	// An entry such as web2 may add to a range such as web[1:3].
	hosts, shared := map[string]*rosterHost{}, sizeOf(defaults)
	for _, entry := range entries {
		names, addresses, own, err := l.rosterEntry(entry, dir)
		if err != nil {
			return err
		}
		if err := l.makeRoom(len(names), shared+sizeOf(own), entry.at); err != nil {
			return err
		}
		for i, name := range names {
			host := hosts[name]
			if host == nil {
				host = &rosterHost{defaults: defaults, own: slices.Clip(own)} // the hosts of a range share it
				hosts[name] = host
				l.add(name, entry.at, host.apply)
			} else {
				host.own = append(host.own, own...)
			}
			if len(addresses) > 1 {
				host.own = append(host.own, setting{name: "host", value: addresses[i], at: entry.at})
			}
		}
	}
	return nil
}

type rosterHost struct{ defaults, own []setting }

func (r *rosterHost) apply(h *Host) error { return applyRoster(h, slices.Concat(r.defaults, r.own)) }

// rosterEntry returns the hosts of an entry and their settings. If its address is a range, that is not among them.
func (l *loader) rosterEntry(entry setting, dir string) (names, addresses []string, own []setting, err error) {
	if own, err = l.rosterSettings(entry, dir); err != nil {
		return nil, nil, nil, err
	}
	if names, err = expandRanges(entry.name, entry.at); err != nil {
		return nil, nil, nil, err
	}
	i := slices.IndexFunc(own, func(s setting) bool { _, isText := s.value.(string); return s.name == "host" && isText })
	if i < 0 {
		return names, nil, own, nil
	}
	if addresses, err = expandRanges(value.Str(own[i].value), own[i].at); err != nil {
		return nil, nil, nil, err
	}
	own[i].value = addresses[0]
	if l.warnIfLiteral(own[i], addressWording, rosterEnvironment); len(addresses) > 1 {
		own = slices.Delete(own, i, i+1)
	}
	return names, addresses, own, checkPairs(entry.name, len(names), len(addresses), entry.at)
}

func applyRoster(h *Host, settings []setting) error {
	// Naming a sudo_user asks for sudo, unless "sudo" itself then says no.
	if slices.ContainsFunc(settings, func(s setting) bool { return s.name == "sudo_user" }) {
		h.Endpoint.Sudo = true
	}
	for _, s := range settings {
		if s.unread && !slices.Contains(rosterData, s.name) {
			h.Endpoint.Down = "its " + s.name + " could not be read"
		} else if err := rosterFields[s.name](h, s); err != nil {
			return err
		}
	}
	return nil
}

// rosterSettings returns the settings of an entry that have an effect.
func (l *loader) rosterSettings(entry setting, dir string) ([]setting, error) {
	body, ok := entry.value.(*value.Map)
	if !ok {
		entry, err := l.lookUpSecrets(entry)
		if err != nil || entry.unread {
			return []setting{{name: "host", unread: true}}, err
		}
		return shortEntry(entry)
	}
	var settings []setting
	for key := range body.All() {
		s := settingOf(body, key)
		s.dir = dir
		matters, idle := idleRosterKeys[s.name]
		switch isProfile, err := isSDBProfile(s); {
		case err != nil:
			return nil, err
		case matters && value.Truth(s.value):
			l.warn(s.at.File + ": plan ignores the roster's " + s.name)
		case idle, isProfile:
		case rosterFields[s.name] == nil:
			return nil, errorAt(s.at, "'%s' has the unknown key '%s'%s", entry.name, s.name, rosterHint(s.name))
		case s.value != nil:
			if s, err = l.lookUpSecrets(s); err != nil {
				return nil, err
			}
			if s.name != "host" { // which may yet be a range
				l.warnIfLiteral(s, rosterWordings[s.name], rosterEnvironment)
			}
			settings = append(settings, s)
		case s.name == "host":
			return nil, s.errorf("is empty; give an address, or remove the key to use the entry's name")
		}
	}
	return settings, nil
}

// What other tools call the roster's keys.
var rosterSynonyms = map[string]string{
	"hostname": "host", "address": "host", "ip": "host", "username": "user", "password": "passwd",
	"key": "priv", "identity_file": "priv", "private_key": "priv", "passphrase": "priv_passwd",
	"become_method": "become", "become_user": "sudo_user", "become_password": "sudo_password", "doas": "become", "su": "become",
}

func rosterHint(name string) string {
	known := slices.Sorted(maps.Keys(rosterFields))
	if synonym := rosterSynonyms[strings.ToLower(name)]; synonym != "" {
		return "; did you mean '" + synonym + "'?"
	}
	if hint := suggest.Hint(name, slices.AppendSeq(slices.Clone(known), maps.Keys(idleRosterKeys))); hint != "" {
		return hint
	}
	return "; your own data goes under 'grains', and the keys are " + strings.Join(known, ", ")
}

// shortEntry reads "name:" and "name: user@host:port".
func shortEntry(entry setting) ([]setting, error) {
	if _, isList := entry.value.(*value.List); isList {
		return nil, errorAt(entry.at, "'%s' must be followed by an address or by keys such as 'host:', not by a list; groups go under 'nodegroups'", entry.name)
	}
	if rosterFields[entry.name] != nil {
		return nil, errorAt(entry.at, "'%s' is a setting, not a host; indent it under a host's name", entry.name)
	}
	if entry.value == nil {
		return nil, nil
	}
	text, err := entry.text()
	if err != nil {
		return nil, err
	}
	at := value.Origin{File: entry.at.File, Line: entry.at.Line}
	user, rest, err := cutUser(text, at)
	if err != nil {
		return nil, err
	}
	hosts, port, err := ansible.Expand(rest)
	if err != nil {
		return nil, errorAt(at, "%w", err)
	}
	if len(hosts) > 1 { // the caller pairs the range with the names
		hosts[0] = strings.TrimSuffix(rest, ":"+strconv.Itoa(port))
	}
	return (&address{user, hosts[0], port, at}).settings(), nil
}

func (l *loader) readNodegroups(section setting) error {
	groups, err := section.mapping()
	if err != nil {
		return err
	}
	for key := range groups.All() {
		s := settingOf(groups, key)
		var words []string
		if s.value != nil {
			if words, err = s.texts(); err != nil {
				return err
			}
		}
		if _, isList := s.value.(*value.List); !isList {
			words = strings.Fields(strings.Join(words, " "))
		}
		l.inv.groups.Defined[s.name], l.nodegroupAt[s.name] = words, s.at
	}
	return nil
}
