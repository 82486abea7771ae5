package iptables

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
	"github.com/sshplan/sshplan/modules/internal/platform"
)

// savedFile returns the given path, or else the file that the system loads at boot.
func (f family) savedFile(ctx context.Context, c *modules.Call, path string) (string, error) {
	if path != "" {
		return path, nil
	}
	answer, err := c.Look(ctx, platform.Probe)
	if err != nil {
		return "", err
	}
	host, err := platform.Parse(answer)
	return cmp.Or(map[platform.Packager]string{
		platform.Apt:    "/etc/iptables/rules." + strings.TrimPrefix(string(f), "ip"),
		platform.Pacman: "/etc/iptables/" + f.program() + ".rules",
		platform.Apk:    map[family]string{"ipv4": "/etc/iptables/rules-save", "ipv6": "/etc/iptables/rules6-save"}[f],
	}[host.Packager], "/etc/sysconfig/"+f.program()), err
}

// toSave returns the rules in force, without the lines that the setting iptables.save_filters matches.
func (f family) toSave(ctx context.Context, c *modules.Call) (string, error) {
	text, err := f.listing(ctx, c)
	if err != nil {
		return "", err
	}
	filters, err := c.Run(ctx, "config.option", modules.Args{Named: value.MapOf("value", "iptables.save_filters", "omit_grains", true)})
	if err != nil || !value.Truth(filters.Value) {
		return text, err
	}
	lines := slices.Collect(strings.Lines(text))
	for _, filter := range value.Listed(filters.Value) {
		pattern, err := regexp.Compile(value.Str(filter))
		if err != nil {
			return "", fmt.Errorf("iptables.save_filters: %w", err)
		}
		lines = slices.DeleteFunc(lines, pattern.MatchString)
	}
	return strings.Join(lines, ""), nil
}

// save returns the file that it wrote.
func (f family) save(ctx context.Context, c *modules.Call, path string) (string, error) {
	path, err := f.savedFile(ctx, c, path)
	if err != nil {
		return "", err
	}
	text, err := f.toSave(ctx, c)
	if err = cmp.Or(err, checkListed(text, "")); err != nil {
		return "", err
	}
	return path, hostfile.Write(ctx, c, hostfile.Change{Path: path, Data: []byte(text), MakeDirs: true})
}

// isSaved tells whether the file has a chain as it is now. Other chains do not count, since Docker and its like keep changing theirs.
func (p place) isSaved(ctx context.Context, c *modules.Call, path string) (bool, error) {
	path, err := p.family.savedFile(ctx, c, path)
	if err != nil {
		return false, err
	}
	file, err := hostfile.Read(ctx, c, path)
	if err != nil {
		return false, err
	}
	text, err := p.family.toSave(ctx, c)
	saved, live := parseRuleset(file.Text).find(p), parseRuleset(text).find(p)
	if saved == nil || live == nil {
		return saved == live, err
	}
	return saved.policy == live.policy && slices.Equal(saved.rules, live.rules), err
}

// saving is the argument save: true, or a file.
type saving struct {
	on   bool
	path string
}

func (s *saving) DecodeArg(v modules.Value, _ modules.Origin) error {
	text, _ := v.(string)
	switch {
	case strings.HasPrefix(text, "/"):
		*s = saving{true, text}
	case v == true || strings.EqualFold(text, "true"):
		s.on = true
	case value.Truth(v) && !strings.EqualFold(text, "false"):
		return fmt.Errorf("expected true, false or an absolute path, not %v", v)
	}
	return nil
}
