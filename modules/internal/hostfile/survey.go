package hostfile

import (
	"context"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/modules"
)

// numericStatKind is [Stat] with numbers for the owner's names. Looking those up is four fifths of stat's work.
var numericStatKind = newKind("file.stat.numeric", func(paths []string) string {
	return strings.Replace(statKind.Script(paths), ":%U:%G:", ":%u:%g:", 1)
}, splitStat)

// Survey asks for the [Stat] of paths, in one request with other probes, which must include owner's [Accounts].
// If there are many and the call is [Remembering], their entries name no other user or group than owner's.
func Survey(ctx context.Context, c *modules.Call, owner Owner, paths []string, others []modules.Probe) error {
	const many = 200
	m, remembers := c.Host.(memory)
	kind := statKind
	if remembers && len(paths) >= many && !IsNumber(owner.User) && !IsNumber(owner.Group) {
		kind = numericStatKind
	}
	probes := make([]modules.Probe, len(paths))
	for i, path := range paths {
		probes[i] = modules.Probe{Kind: kind, Subject: path}
	}
	answers, err := c.Host.Look(ctx, slices.Concat(probes, others)...)
	if err != nil || kind == statKind {
		return err
	}
	uid, err := Passwd.numberOf(ctx, c, owner.User)
	if err != nil {
		return err
	}
	gid, err := Groups.numberOf(ctx, c, owner.Group)
	if err != nil {
		return err
	}
	for i, path := range paths {
		if _, known := m.answers[Stat(path)]; !known {
			answers[i].Stdout = withNames(answers[i].Stdout, Owner{uid, gid}, owner)
			m.answers[Stat(path)] = answers[i]
		}
	}
	return nil
}

// numberOf returns "" for a name that is empty or unknown.
func (d Database) numberOf(ctx context.Context, c *modules.Call, name string) (string, error) {
	switch name {
	case "":
		return "", nil
	case "root":
		return "0", nil
	}
	line, err := d.Named(ctx, c, name)
	if fields := strings.Split(line, ":"); len(fields) > 2 {
		return fields[2], err
	}
	return "", err
}

// withNames puts names in the place of numbers in an answer's records.
func withNames(answer string, numbers, names Owner) string {
	const user, group, count = 8, 9, 11
	if numbers == (Owner{}) {
		return answer
	}
	records := strings.Split(answer, endOfRecord)
	for i, record := range records {
		fields := strings.SplitN(record, ":", count)
		if len(fields) < count {
			continue
		}
		if fields[user] == numbers.User {
			fields[user] = names.User
		}
		if fields[group] == numbers.Group {
			fields[group] = names.Group
		}
		records[i] = strings.Join(fields, ":")
	}
	return strings.Join(records, endOfRecord)
}
