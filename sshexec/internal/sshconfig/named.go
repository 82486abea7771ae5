package sshconfig

import (
	"slices"
	"strconv"
	"strings"
)

// A NamedHost is a word of a Host line that is no pattern.
type NamedHost struct {
	Name string
	File string
	Line int
	// AliasOf is the first name of the line, if this is a later one and the block gives all of them one HostName.
	AliasOf string
}

// NamedHosts returns the names that Host lines spell out, each once.
func (c *Config) NamedHosts() []NamedHost {
	var hosts []NamedHost
	seen := map[string]bool{}
	for _, s := range c.sections {
		if s.guard == nil || s.guard.hosts == nil {
			continue
		}
		oneAddress := slices.ContainsFunc(s.directives, func(d directive) bool { return d.keyword == "hostname" && !strings.Contains(d.args[0], "%") })
		colon := strings.LastIndex(s.guard.at, ":")
		line, _ := strconv.Atoi(s.guard.at[colon+1:]) // the parser wrote it
		first := ""
		for _, name := range s.guard.hosts {
			if IsPattern(name) || seen[name] {
				continue
			}
			seen[name], hosts = true, append(hosts, NamedHost{Name: name, File: s.guard.at[:colon], Line: line, AliasOf: first})
			if oneAddress && first == "" {
				first = name
			}
		}
	}
	return hosts
}
