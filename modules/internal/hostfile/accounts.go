package hostfile

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/modules"
)

// Database is one of the host's account databases, as getent(1) names it.
type Database string

// The databases.
const (
	Passwd Database = "passwd"
	Groups Database = "group"
	Shadow Database = "shadow"
)

var accountKinds = map[Database]*modules.ProbeKind{Passwd: accountKind(Passwd), Groups: accountKind(Groups), Shadow: accountKind(Shadow)}

// IsNumber reports whether the name of an account could be taken for its number.
func IsNumber(name string) bool { return name != "" && strings.Trim(name, "0123456789") == "" }

// accountKind answers a key with the line of that name, and then with the line of that number. Either may be missing.
func accountKind(database Database) *modules.ProbeKind {
	return newKind("account."+string(database), database.script, func(keys []string, merged modules.Output) []modules.Output {
		if merged.Status != 0 {
			return repeated(modules.Output{Status: merged.Status, Stderr: merged.Stderr}, len(keys))
		}
		named, numbered := map[string]string{}, map[string]string{}
		for line := range strings.SplitSeq(merged.Stdout, "\n") {
			if database == Groups && strings.Count(line, ":") == 2 {
				line += ":" // Alpine's getent leaves out an empty list of members
			}
			fields := strings.Split(line, ":")
			if len(fields) < 4 {
				continue
			}
			named[fields[0]] = cmp.Or(named[fields[0]], line)
			if database != Shadow {
				numbered[fields[2]] = cmp.Or(numbered[fields[2]], line)
			}
		}
		answers := make([]modules.Output, len(keys))
		for i, key := range keys {
			answers[i].Stdout = strings.Trim(named[key]+"\n"+numbered[key], "\n")
		}
		return answers
	})
}

// script prints the entries of keys, and perhaps others. The file stands in for a getent that is missing, or stops at an unknown name.
func (d Database) script(keys []string) string {
	if d == Shadow {
		return Getent(string(d), keys, shadowLines)
	}
	wholeFile := "cat /etc/" + string(d)
	script := Getent(string(d), keys, wholeFile)
	// getent takes digits for a number. Of a name, id can tell that number, also for a user in a directory.
	numbers := slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return !IsNumber(key) })
	if d == Passwd && len(numbers) > 0 {
		script += "for name in " + strings.Join(numbers, " ") + `; do uid=$(id -u "$name") && getent passwd "$uid"; done 2>/dev/null` + "\n"
	}
	if len(numbers) > 0 {
		script += wholeFile
	}
	return script
}

// shadowLines prints the entries of "$@" alone, so that others' hashes stay on the host.
const shadowLines = `[ ! -e /etc/shadow ] || while IFS= read -r line; do
for name; do case $line in "$name":*) printf '%s\n' "$line";; esac; done
done </etc/shadow`

// Getent returns sh that looks keys up in a database. It runs fallback, with the keys in "$@", if getent is
// missing, did not find them all (status 2), or lacks one of the rarer databases (1).
// Any other failure ends the script.
func Getent(database string, keys []string, fallback string) string {
	keys = slices.DeleteFunc(slices.Clone(keys), func(key string) bool {
		return strings.HasPrefix(key, "-") || strings.ContainsAny(key, "\x00\n")
	})
	incomplete := "2"
	if database != string(Passwd) && database != string(Groups) {
		incomplete = "1|2"
	}
	var script strings.Builder
	for batch := range batches(keys) {
		script.WriteString(shell.Args(batch...))
		fmt.Fprintf(&script, "if command -v getent >/dev/null; then getent %s \"$@\"; status=$?; else status=2; fi\n", database)
		fmt.Fprintf(&script, "case $status in 0) ;; %s) { %s; } || exit;; *) exit $status;; esac\n", incomplete, fallback)
	}
	return script.String()
}

// Probe asks for the entry of a name or a number.
func (d Database) Probe(key string) modules.Probe {
	return modules.Probe{Kind: accountKinds[d], Subject: key}
}

// lines returns the entries that have key as their name or their number.
func (d Database) lines(ctx context.Context, c *modules.Call, key string) ([]string, error) {
	out, err := ask(ctx, c, d.Probe(key))
	switch {
	case err != nil:
		return nil, err
	case out.Status != 0:
		return nil, fmt.Errorf("Cannot look up '%s' in the host's %s database: %w", key, d, out.Err())
	case out.Stdout == "":
		return nil, nil
	}
	return strings.Split(out.Stdout, "\n"), nil
}

// Named returns the entry of a name, or "" if there is none.
func (d Database) Named(ctx context.Context, c *modules.Call, name string) (string, error) {
	return d.withField(ctx, c, 0, name)
}

// Numbered returns the entry of a uid or gid, or "" if there is none.
func (d Database) Numbered(ctx context.Context, c *modules.Call, number string) (string, error) {
	return d.withField(ctx, c, 2, number)
}

func (d Database) withField(ctx context.Context, c *modules.Call, field int, key string) (string, error) {
	lines, err := d.lines(ctx, c, key)
	for _, line := range lines {
		if fields := strings.Split(line, ":"); len(fields) > field && fields[field] == key {
			return line, nil
		}
	}
	return "", err
}
