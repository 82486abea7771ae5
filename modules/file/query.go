package file

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/lang/pyre"
	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
)

// registerQueries adds the functions that only look.
func registerQueries(r *modules.Registry) {
	predicate := func(name, help string, holds func(hostfile.Info) bool) {
		function(r, name, help, func(ctx context.Context, c *modules.Call, a pathArgs) (modules.Value, error) {
			info, err := inspect(ctx, c, a.Path)
			return holds(info), err
		})
	}
	predicate("file_exists", "Tells whether a path leads to a regular file.", hostfile.Info.IsFile)
	predicate("directory_exists", "Tells whether a path leads to a directory.", hostfile.Info.IsDir)
	function(r, "is_link", "Tells whether a path is a symbolic link.", func(ctx context.Context, c *modules.Call, a pathArgs) (modules.Value, error) {
		info, err := inspect(ctx, c, a.Path)
		if info.IsLink() {
			return true, nil
		}
		return false, err
	})
	attribute := func(name, help string, get func(hostfile.Entry) modules.Value) {
		function(r, name, help, func(ctx context.Context, c *modules.Call, a followArgs) (modules.Value, error) {
			entry, err := existing(ctx, c, a.Path, a.FollowSymlinks)
			return get(entry), err
		})
	}
	attribute("get_mode", "Returns a file's permissions, as four octal digits.", func(e hostfile.Entry) modules.Value { return string(e.Mode) })
	attribute("get_user", "Returns a file's owner.", func(e hostfile.Entry) modules.Value { return account(e.User) })
	attribute("get_group", "Returns a file's group.", func(e hostfile.Entry) modules.Value { return account(e.Group) })
	attribute("get_uid", "Returns the number of a file's owner.", func(e hostfile.Entry) modules.Value { return e.UID })
	attribute("get_gid", "Returns the number of a file's group.", func(e hostfile.Entry) modules.Value { return e.GID })
	function(r, "stats", "Describes a file. Times are in whole seconds.", stats)
	registerSamples(r)
	for _, name := range []string{"get_hash", "get_sum"} {
		function(r, name, "Returns a file's checksum.", getHash, "chunk_size")
	}
	function(r, "read", "Returns the contents of a file of up to 8 MiB.", func(ctx context.Context, c *modules.Call, a pathArgs) (modules.Value, error) {
		return readText(ctx, c, a.Path)
	}, "binary")
	function(r, "search", "Tells whether a regular expression matches in a file of up to 8 MiB.", searchFunction, "bufsize")
	function(r, "contains", "Tells whether a file of up to 8 MiB exists and holds a text.", contains)
	function(r, "contains_regex", "Tells whether a file of up to 8 MiB exists and has a line that matches.", containsRegex)
	function(r, "grep", "Runs grep on a file, and returns its stdout, stderr and retcode.", grep)
	function(r, "readlink", "Returns what a symbolic link leads to.", readlink)
	function(r, "readdir", "Lists the names in a directory, with . and .. first.", readdir)
}

type followArgs struct {
	pathArgs
	FollowSymlinks bool `salt:"follow_symlinks" default:"true" help:"If false, describe a link itself."`
}

// inspect tells what is at a path as the user wrote it.
func inspect(ctx context.Context, c *modules.Call, name string) (hostfile.Info, error) {
	path, err := expandHome(ctx, c, name)
	if err != nil {
		return hostfile.Info{}, err
	}
	return hostfile.Lookup(ctx, c, path)
}

func existing(ctx context.Context, c *modules.Call, name string, follow bool) (hostfile.Entry, error) {
	info, err := inspect(ctx, c, name)
	if info.IsLink() && !follow {
		return info.Self, nil
	}
	if err == nil && !info.Self.Exists() {
		err = fmt.Errorf("Path not found: %s", name)
	}
	return entryOf(info, follow), err
}

type statsArgs struct {
	pathArgs
	HashType       algorithm `salt:"hash_type" help:"Also give a checksum of this type."`
	FollowSymlinks bool      `salt:"follow_symlinks" default:"true" help:"If false, describe a link itself."`
}

type algorithm string

func (a *algorithm) DecodeArg(v modules.Value, _ modules.Origin) error {
	if *a = algorithm(value.Str(v)); hostfile.Algorithms[string(*a)] == nil {
		return fmt.Errorf("expected md5, sha1, sha224, sha256, sha384 or sha512, not %s", *a)
	}
	return nil
}

func stats(ctx context.Context, c *modules.Call, a statsArgs) (modules.Value, error) {
	e, err := existing(ctx, c, a.Path, a.FollowSymlinks)
	if err != nil {
		return nil, err
	}
	described := modules.MapOf("inode", int(e.Inode), "uid", e.UID, "gid", e.GID, "group", account(e.Group), "user", account(e.User),
		"atime", float64(e.ATime), "mtime", float64(e.MTime), "ctime", float64(e.CTime), "size", int(e.Size), "mode", string(e.Mode))
	if a.HashType != "" {
		sum, err := hostfile.SumOf(ctx, c, e, string(a.HashType))
		if err != nil {
			return nil, err
		}
		described.Set("sum", sum.Hex)
	}
	described.Set("type", string(e.Kind))
	target, err := hostfile.RealPath(ctx, c, e.Path)
	described.Set("target", target)
	return described, err
}

type hashArgs struct {
	pathArgs
	Form algorithm `salt:"form" default:"sha256" help:"md5, sha1, sha224, sha256, sha384 or sha512."`
}

func getHash(ctx context.Context, c *modules.Call, a hashArgs) (modules.Value, error) {
	entry, err := existing(ctx, c, a.Path, true)
	if err != nil {
		return nil, err
	}
	sum, err := hostfile.SumOf(ctx, c, entry, string(a.Form))
	return sum.Hex, err
}

func readText(ctx context.Context, c *modules.Call, name string) (string, error) {
	path, err := expandHome(ctx, c, name)
	if err != nil {
		return "", err
	}
	file, err := hostfile.Read(ctx, c, path)
	if err == nil && !file.Exists() {
		err = missingFile(path)
	}
	return file.Text, err
}

type searchArgs struct {
	pathArgs
	Pattern         string     `salt:"pattern,required" help:"A regular expression, in Python's syntax."`
	Flags           regexFlags `salt:"flags" default:"MULTILINE" help:"Flags of Python's re module, by name or number."`
	IgnoreIfMissing bool       `salt:"ignore_if_missing" help:"A missing file gives false."`
	Multiline       bool       `salt:"multiline" help:"Add MULTILINE to flags."`
}

func searchFunction(ctx context.Context, c *modules.Call, a searchArgs) (modules.Value, error) {
	text, err := readText(ctx, c, a.Path)
	switch {
	case a.IgnoreIfMissing && isMissing(err):
		return false, nil
	case err != nil:
		return nil, err
	case a.Multiline:
		a.Flags |= multiline
	}
	return search(text, a.Pattern, a.Flags)
}

type containsArgs struct {
	pathArgs
	Text string `salt:"text,required" help:"The text, without white space at its ends."`
}

func contains(ctx context.Context, c *modules.Call, a containsArgs) (modules.Value, error) {
	text, err := readText(ctx, c, a.Path)
	if isMissing(err) {
		return false, nil
	}
	return strings.Contains(text, strings.TrimSpace(a.Text)), err
}

type containsRegexArgs struct {
	pathArgs
	Regex string `salt:"regex,required" help:"A regular expression, in Python's syntax."`
	Strip string `salt:"lchar" help:"Characters to take from the start of each line first."`
}

func containsRegex(ctx context.Context, c *modules.Call, a containsRegexArgs) (modules.Value, error) {
	expression, err := pyre.Compile(a.Regex, 0)
	if err != nil {
		return nil, err
	}
	text, err := readText(ctx, c, a.Path)
	if isMissing(err) {
		return false, nil
	}
	for line := range strings.Lines(text) {
		if found, err := finds(expression, strings.TrimLeft(line, a.Strip)); found || err != nil {
			return found, err
		}
	}
	return false, err
}

type grepArgs struct {
	Path    string          `salt:"path,required" help:"The file, or a glob."`
	Pattern string          `salt:"pattern,required" help:"The pattern, in grep's syntax."`
	Options []modules.Value `salt:",args" help:"Options for grep, one an argument."`
}

// globbed returns sh that sets "$@" to the paths that a glob matches, or to the glob itself.
func globbed(ctx context.Context, c *modules.Call, pattern string) (string, error) {
	pattern, err := expandHome(ctx, c, pattern)
	return "p=" + hostfile.Word(pattern) + `; set -- "$p"; [ -e "$p" ] || { IFS=; set -- $p; }` + "\n", err
}

func grep(ctx context.Context, c *modules.Call, a grepArgs) (modules.Value, error) {
	script, err := globbed(ctx, c, a.Path)
	if err != nil {
		return nil, err
	}
	script += "grep"
	for _, option := range a.Options {
		script += " " + shell.Quote(strings.TrimSpace(value.Str(option)))
	}
	out, err := c.Look(ctx, modules.Probe{Name: "file.grep", Script: script + " -e " + shell.Quote(a.Pattern) + ` "$@"`})
	if err == nil && out.Truncated {
		err = fmt.Errorf("grep found too much in %s", a.Path)
	}
	return modules.MapOf("pid", out.PID, "retcode", out.Status, "stdout", strings.TrimRight(out.Stdout, " \t\r\n"), "stderr", strings.TrimSpace(out.Stderr)), err
}

type readlinkArgs struct {
	pathArgs
	Canonicalize bool `salt:"canonicalize" help:"Follow all links, and return an absolute path."`
}

func readlink(ctx context.Context, c *modules.Call, a readlinkArgs) (modules.Value, error) {
	link, err := existing(ctx, c, a.Path, false)
	switch {
	case err != nil:
		return nil, err
	case link.Kind != hostfile.Link:
		return nil, fmt.Errorf("%s is not a symbolic link", a.Path)
	case a.Canonicalize:
		return hostfile.RealPath(ctx, c, link.Path)
	}
	return hostfile.LinkTarget(ctx, c, link)
}

func readdir(ctx context.Context, c *modules.Call, a pathArgs) (modules.Value, error) {
	dir, err := existing(ctx, c, a.Path, true)
	if err != nil {
		return nil, err
	}
	if !dir.IsDir() {
		return nil, fmt.Errorf("%s is not a directory", a.Path)
	}
	entries, err := hostfile.Walk(ctx, c, dir.Path, "-maxdepth 1")
	names := []string{".", ".."}
	for _, entry := range entries {
		names = append(names, path.Base(entry.Path))
	}
	slices.Sort(names[2:])
	return value.Strings(names), err
}
