// Package status reports on a host's kernel, load and processes.
package status

import (
	"context"
	"embed"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sshplan/sshplan/internal/lang/pyre"
	"github.com/sshplan/sshplan/internal/text/glob"
	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/hostcmd"
	"github.com/sshplan/sshplan/modules/internal/lookup"
)

//go:embed sh/*.sh
var scripts embed.FS

var (
	processesScript = shell.Load(scripts, "processes")
	diskUsageScript = shell.Load(scripts, "disk_usage")
)

// Register adds the status functions.
func Register(r *modules.Registry) {
	add := func(name, help string, answer func(context.Context, *modules.Call) (value.Value, error)) {
		lookup.Add(r, modules.Function[struct{}]{Name: "status." + name, Help: help},
			func(ctx context.Context, c *modules.Call, _ struct{}) (value.Value, error) { return answer(ctx, c) })
	}
	for _, f := range procFiles {
		add(f.name, f.help, func(ctx context.Context, c *modules.Call) (value.Value, error) {
			text, err := readProc(ctx, c, f.file)
			return f.parse(text), err
		})
	}
	add("uptime", "Return for how long the host has been up.", uptime)
	add("procs", "Return the user and the command of each process, by its ID.", procs)
	add("w", "List who is logged in.", loggedIn)
	add("all_status", "Return what most other status functions do.", allStatus)
	add("nproc", "Return the number of processors.", func(ctx context.Context, c *modules.Call) (value.Value, error) {
		text, err := hostcmd.Ask(ctx, c, modules.Probe{Name: "status.nproc", Script: "nproc"})
		return number(strings.TrimSpace(text)), err
	})
	lookup.Add(r, modules.Function[pidArgs]{Name: "status.pid", Help: "Return the IDs of the processes that match, one on each line."}, pid)
	lookup.Add(r, modules.Function[timeArgs]{Name: "status.time", Help: "Return the host's time."}, now)
	lookup.Add(r, modules.Function[diskArgs]{Name: "status.diskusage", Help: "Return the total and the available bytes of file systems."}, diskUsage)
}

func readProc(ctx context.Context, c *modules.Call, file string) (string, error) {
	return hostcmd.Ask(ctx, c, modules.Probe{Name: "status.proc", Script: "cat /proc/" + file})
}

func uptime(ctx context.Context, c *modules.Call) (value.Value, error) {
	text, err := hostcmd.Ask(ctx, c, modules.Probe{Name: "status.uptime", Script: "date +%s && cat /proc/uptime && { who 2>/dev/null || :; }"})
	if err != nil {
		return nil, err
	}
	var clock int
	var up float64
	if _, err := fmt.Sscan(text, &clock, &up); err != nil {
		return nil, fmt.Errorf("cannot read the host's uptime from %.100q", text)
	}
	const hour, day = 3600, 24 * 3600
	seconds := int(up)
	return value.MapOf(
		"seconds", seconds, "since_iso", time.Unix(int64(clock-seconds), 0).UTC().Format("2006-01-02T15:04:05"), "since_t", clock-seconds,
		"days", seconds/day, "time", fmt.Sprintf("%d:%d", seconds%day/hour, seconds%hour/60), "users", strings.Count(text, "\n")-2,
	), nil
}

type process struct{ user, id, command string }

func processes(ctx context.Context, c *modules.Call) (all []process, err error) {
	text, err := hostcmd.Ask(ctx, c, modules.Probe{Name: "status.processes", Script: processesScript.String()})
	for line := range strings.Lines(text) {
		if words := strings.Fields(line); len(words) > 2 {
			all = append(all, process{words[0], words[1], strings.Join(words[2:], " ")})
		}
	}
	return all, err
}

func procs(ctx context.Context, c *modules.Call) (value.Value, error) {
	all, err := processes(ctx, c)
	byID := value.NewMap()
	for _, p := range all {
		byID.Set(p.id, value.MapOf("user", p.user, "cmd", p.command))
	}
	return byID, err
}

type pidArgs struct {
	Pattern string `salt:"sig,required" help:"A regular expression, which is looked for in each process's user and command."`
}

func pid(ctx context.Context, c *modules.Call, a pidArgs) (value.Value, error) {
	pattern, err := pyre.Compile(a.Pattern, 0)
	if err != nil {
		return nil, err
	}
	all, err := processes(ctx, c)
	var ids []string
	for _, p := range all {
		if found, err := pattern.Search(p.user + " " + p.command); err != nil {
			return nil, err
		} else if found != nil {
			ids = append(ids, p.id)
		}
	}
	return strings.Join(ids, "\n"), err
}

func loggedIn(ctx context.Context, c *modules.Call) (value.Value, error) {
	text, err := hostcmd.Ask(ctx, c, modules.Probe{Name: "status.w", Script: "w -h"})
	users := value.NewList()
	for line := range strings.Lines(text) {
		if w := strings.Fields(line); len(w) > 7 {
			users.Append(value.MapOf("user", w[0], "tty", w[1], "from", w[2], "login", w[3], "idle", w[4], "jcpu", w[5], "pcpu", w[6], "what", strings.Join(w[7:], " ")))
		}
	}
	return users, err
}

type timeArgs struct {
	Format string `salt:"format" default:"%A, %d. %B %Y %I:%M%p" help:"A format for date(1)."`
}

func now(ctx context.Context, c *modules.Call, a timeArgs) (value.Value, error) {
	text, err := hostcmd.Ask(ctx, c, modules.Probe{Name: "status.time", Script: shell.Join("date", "+"+a.Format)})
	return strings.TrimSuffix(text, "\n"), err
}

type diskArgs struct {
	Which []value.Value `salt:",args" help:"Paths, and globs for types of file system. By default, all that is mounted."`
}

func diskUsage(ctx context.Context, c *modules.Call, a diskArgs) (value.Value, error) {
	paths, err := a.paths(ctx, c)
	if err != nil {
		return nil, err
	}
	text, err := hostcmd.Ask(ctx, c, modules.Probe{Name: "status.diskusage", Script: shell.Args(paths...) + diskUsageScript.String()})
	usage := value.NewMap()
	for line := range strings.Lines(text) {
		fields := strings.SplitN(strings.TrimSuffix(line, "\n"), " ", 4)
		if len(fields) < 4 {
			continue
		}
		bytes := func(blocks string) value.Value {
			size, _ := strconv.Atoi(fields[0])
			if count, err := strconv.Atoi(blocks); err == nil {
				return size * count
			}
			return nil
		}
		usage.Set(fields[3], value.MapOf("available", bytes(fields[2]), "total", bytes(fields[1])))
	}
	return usage, err
}

func (a diskArgs) paths(ctx context.Context, c *modules.Call) (paths []string, err error) {
	var types []string
	for _, which := range a.Which {
		if text := value.Str(which); strings.HasPrefix(text, "/") {
			paths = append(paths, text)
		} else {
			types = append(types, text)
		}
	}
	if len(types) == 0 && len(paths) > 0 {
		return paths, nil
	}
	mounts, err := readProc(ctx, c, "mounts")
	for line := range strings.Lines(mounts) {
		words := strings.Fields(line)
		if len(words) > 2 && (len(types) == 0 || slices.ContainsFunc(types, func(pattern string) bool { return glob.Match(pattern, words[2]) })) {
			paths = append(paths, strings.ReplaceAll(words[1], `\040`, " "))
		}
	}
	return paths, err
}

func allStatus(ctx context.Context, c *modules.Call) (value.Value, error) {
	all := value.NewMap()
	for name := range strings.FieldsSeq("cpuinfo cpustats diskstats diskusage loadavg meminfo netdev netstats uptime vmstats w") {
		ret, err := c.Run(ctx, "status."+name, modules.Args{})
		if err != nil {
			return nil, fmt.Errorf("status.%s: %w", name, err)
		}
		all.Set(name, ret.Value)
	}
	return all, nil
}
