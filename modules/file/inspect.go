package file

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/big"
	"strconv"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/hostcmd"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
	"github.com/sshplan/sshplan/modules/internal/source"
)

type idArgs struct {
	ID int `salt:"id,required,alias=uid,alias=gid" help:"The number."`
}

type accountArgs struct {
	Name string `salt:"name,required,alias=user,alias=group" help:"The name."`
}

type accessArgs struct {
	pathArgs
	Mode string `salt:"mode,required" help:"f for existence, or r, w or x."`
}

type diffArgs struct {
	Old           string `salt:"file1,required" help:"A path on the host, or salt://."`
	New           string `salt:"file2,required" help:"The same."`
	ShowFilenames bool   `salt:"show_filenames" default:"true" help:"Name the files in the diff."`
	ShowChanges   bool   `salt:"show_changes" default:"true" help:"If false, only say that they differ."`
}

// registerInspection adds further functions that only look.
func registerInspection(r *modules.Registry) {
	translate := func(toName, toNumber, what string, database hostfile.Database) {
		function(r, toName, "Returns the name of a "+what+", or its number if it has none.", func(ctx context.Context, c *modules.Call, a idArgs) (modules.Value, error) {
			line, err := database.Numbered(ctx, c, strconv.Itoa(a.ID))
			name, _, _ := strings.Cut(line, ":")
			return cmp.Or(value.OrNone(name), modules.Value(a.ID)), err
		})
		function(r, toNumber, "Returns the number of a "+what+", or ''.", func(ctx context.Context, c *modules.Call, a accountArgs) (modules.Value, error) {
			line, err := database.Named(ctx, c, a.Name)
			if fields := strings.Split(line, ":"); len(fields) > 2 {
				return account(fields[2]), err
			}
			if hostfile.IsNumber(a.Name) {
				return account(a.Name), err
			}
			return "", err
		})
	}
	translate("uid_to_user", "user_to_uid", "user", hostfile.Passwd)
	translate("gid_to_group", "group_to_gid", "group", hostfile.Groups)
	function(r, "pardir", "Returns '..'.", func(context.Context, *modules.Call, struct{}) (modules.Value, error) { return "..", nil })
	function(r, "access", "Tells whether the login may read, write or run a path.", func(ctx context.Context, c *modules.Call, a accessArgs) (modules.Value, error) {
		test, known := map[string]string{"f": "-e", "r": "-r", "w": "-w", "x": "-x"}[a.Mode]
		if !known {
			return nil, errors.New("mode must be f, r, w or x")
		}
		return askYes(ctx, c, a.Path, `[ `+test+` "$p" ]`)
	})
	function(r, "path_exists_glob", "Tells whether anything matches a pattern of paths.", func(ctx context.Context, c *modules.Call, a pathArgs) (modules.Value, error) {
		return askYes(ctx, c, a.Path, `IFS=; set +f; set -- $p; [ -e "$1" ] || [ -h "$1" ]`)
	})
	function(r, "lstat", "Returns the numbers that describe a path itself, or nothing if it is missing.", func(ctx context.Context, c *modules.Call, a pathArgs) (modules.Value, error) {
		if info, err := inspect(ctx, c, a.Path); !info.Self.Exists() {
			return value.NewMap(), err
		}
		return askNumbers(ctx, c, a.Path, "-c '%X %Z %g 0x%f %Y %h %s %u'", "st_atime st_ctime st_gid st_mode st_mtime st_nlink st_size st_uid")
	})
	function(r, "statvfs", "Returns the figures of the file system that holds a path.", func(ctx context.Context, c *modules.Call, a pathArgs) (modules.Value, error) {
		return askNumbers(ctx, c, a.Path, "-f -c '%a %f %b %s %d %d %c %S %l'", "f_bavail f_bfree f_blocks f_bsize f_favail f_ffree f_files f_frsize f_namemax")
	})
	function(r, "diskusage", "Returns the bytes in a file, or in all files below a directory.", diskUsage)
	function(r, "get_diff", "Returns the diff of two text files of up to 8 MiB.", getDiff)
}

// askYes runs a test of the path in $p.
func askYes(ctx context.Context, c *modules.Call, name, test string) (modules.Value, error) {
	path, err := expandHome(ctx, c, name)
	if err != nil {
		return nil, err
	}
	text, err := hostcmd.Ask(ctx, c, modules.Probe{Name: "file.test", Script: "p=" + hostfile.Word(path) + "; if " + test + "; then echo yes; fi"})
	return text != "", err
}

// askNumbers runs stat with options, and gives its numbers these keys.
func askNumbers(ctx context.Context, c *modules.Call, name, options, keys string) (modules.Value, error) {
	path, err := absolute(ctx, c, name)
	if err != nil {
		return nil, err
	}
	text, err := hostcmd.Ask(ctx, c, modules.Probe{Name: "file.numbers", Script: "stat " + options + " " + hostfile.Word(path)})
	if err != nil {
		return nil, err
	}
	numbers, fields := value.NewMap(), strings.Fields(text)
	for i, key := range strings.Fields(keys) {
		n, isNumber := new(big.Int), false
		if i < len(fields) {
			_, isNumber = n.SetString(fields[i], 0)
		}
		if !isNumber {
			return nil, fmt.Errorf("cannot read stat's answer %q", text)
		}
		numbers.Set(key, value.Integer(n))
	}
	return numbers, nil
}

func diskUsage(ctx context.Context, c *modules.Call, a pathArgs) (modules.Value, error) {
	info, err := inspect(ctx, c, a.Path)
	if err != nil || !info.IsDir() {
		return int(info.Size), err
	}
	files, err := hostfile.Walk(ctx, c, info.Path, "-type f")
	total, seen := 0, map[uint64]bool{}
	for _, file := range files {
		if !seen[file.Inode] {
			seen[file.Inode], total = true, total+int(file.Size)
		}
	}
	return total, err
}

func getDiff(ctx context.Context, c *modules.Call, a diffArgs) (modules.Value, error) {
	var texts [2]string
	for i, name := range []string{a.Old, a.New} {
		from, err := source.Resolve(ctx, c, source.Spec{Sources: []string{name}})
		if err != nil {
			return nil, err
		}
		data, err := from.Read(ctx, c)
		if err != nil {
			return nil, err
		}
		texts[i] = string(data)
	}
	switch {
	case texts[0] == texts[1]:
		return "", nil
	case !a.ShowChanges:
		return "<show_changes=False>", nil
	case !hostfile.IsText(texts[0]) || !hostfile.IsText(texts[1]):
		return "Replace binary file", nil
	case a.ShowFilenames:
		return strings.Replace(hostfile.Diff(texts[0], texts[1]), "--- \n+++ \n", "--- "+a.Old+"\n+++ "+a.New+"\n", 1), nil
	}
	return hostfile.Diff(texts[0], texts[1]), nil
}
