// Package disk tells how full a host's file systems are.
package disk

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/lookup"
)

// Register adds the disk functions.
func Register(r *modules.Registry) {
	lookup.Add(r, modules.Function[flagArgs]{Name: "disk.usage", Help: "Return the size and use of each mounted file system, in KiB."},
		func(ctx context.Context, c *modules.Call, a flagArgs) (value.Value, error) {
			return df(ctx, c, "k"+a.Flags, "1K-blocks", "used", "available", "capacity")
		})
	lookup.Add(r, modules.Function[flagArgs]{Name: "disk.inodeusage", Help: "Return the inodes of each mounted file system."},
		func(ctx context.Context, c *modules.Call, a flagArgs) (value.Value, error) {
			return df(ctx, c, "i"+a.Flags, "inodes", "used", "free", "use")
		})
	lookup.Add(r, modules.Function[percentArgs]{Name: "disk.percent", Help: "Return how full each mounted file system is, or one."}, percent)
}

type flagArgs struct {
	Flags string `salt:"args" help:"Letters of further options for df: a, B, h, H, i, k, l, P, t, T, x or v."`
}

func (a *flagArgs) Validate() error {
	if strings.Trim(a.Flags, "aBhHiklPtTxv") != "" {
		return fmt.Errorf("Invalid flag passed: %s", a.Flags)
	}
	return nil
}

// A device and a mount point may both have spaces.
var row = regexp.MustCompile(`(?m)^(\S.*?) +(\d\S*|-) +(\d\S*|-) +(-?\d\S*|-) +(\d+%|-) +(/.*)$`)

func df(ctx context.Context, c *modules.Call, flags string, columns ...string) (*value.Map, error) {
	out, err := c.Look(ctx, modules.Probe{Name: "disk.df", Script: "df -P" + flags})
	if err != nil {
		return nil, err
	}
	mounts := value.NewMap()
	for _, fields := range row.FindAllStringSubmatch(out.Stdout, -1) {
		mount := value.MapOf("filesystem", fields[1])
		for i, column := range columns {
			mount.Set(column, fields[i+2])
		}
		mounts.Set(fields[6], mount)
	}
	if err := out.Err(); err != nil && mounts.Len() == 0 {
		return nil, err
	} else if err != nil {
		c.Log(modules.Warning, "some file systems are left out: "+err.Error())
	}
	return mounts, nil
}

type percentArgs struct {
	Mount string `salt:"args" help:"A mount point."`
}

func percent(ctx context.Context, c *modules.Call, a percentArgs) (value.Value, error) {
	mounts, err := df(ctx, c, "k", "size", "used", "available", "capacity")
	if err != nil {
		return nil, err
	}
	shares := value.NewMap()
	for name, mount := range mounts.All() {
		share, _ := value.Traverse(mount, "capacity", ":")
		shares.Set(name, share)
	}
	if a.Mount == "" {
		return shares, nil
	}
	if share, found := shares.Get(a.Mount); found {
		return share, nil
	}
	c.Log(modules.Warning, "disk.percent: nothing is mounted at "+a.Mount)
	return value.NewMap(), nil
}
