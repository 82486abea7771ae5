//go:build unix

// Command bench measures plan on the project's own fleets. See docs/performance.md.
package main

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"time"

	"github.com/alecthomas/kong"
)

//go:embed files
var files embed.FS

type commandLine struct {
	Bin     string         `default:"bin" type:"existingdir" help:"The folder that holds plan and testfleet."`
	Jobs    jobsCommand    `cmd:"" default:"withargs" help:"Six jobs on system hosts, beside OpenSSH, Ansible and Mitogen."`
	Scale   scaleCommand   `cmd:"" help:"The controller's CPU time and memory, by hosts and by states."`
	Recurse recurseCommand `cmd:"" help:"A tree of small files, beside tar and rsync."`
	Upload  uploadCommand  `cmd:"" help:"One large file, beside scp."`
}

// bench is what the commands share.
type bench struct {
	ctx context.Context
	bin string
	// dir holds a copy of files, and is the working folder of all that is timed.
	dir string
}

func main() {
	var line commandLine
	parsed := kong.Parse(&line)
	parsed.FatalIfErrorf(run(parsed, line.Bin))
}

func run(parsed *kong.Context, bin string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	dir, err := os.MkdirTemp("", "plan-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	tree, err := fs.Sub(files, "files")
	// Embedded hosts of root's run as another user, and read this folder.
	if err := errors.Join(err, os.Chmod(dir, 0o755), os.CopyFS(dir, tree)); err != nil {
		return err
	}
	return parsed.Run(&bench{ctx: ctx, bin: bin, dir: dir})
}

func (b *bench) program(name string) string { return filepath.Join(b.bin, name) }

func (b *bench) path(name string) string { return filepath.Join(b.dir, name) }

// cost is what one process took.
type cost struct {
	wall, cpu time.Duration
	megabytes float64
}

func (c cost) String() string {
	return fmt.Sprintf("%8.2f s %8.2f s CPU %6.0f MB", c.wall.Seconds(), c.cpu.Seconds(), c.megabytes)
}

// measure runs a command, which must succeed.
func (b *bench) measure(words ...string) (cost, error) {
	log, err := os.Create(b.path("output"))
	if err != nil {
		return cost{}, err
	}
	defer log.Close()
	command := exec.CommandContext(b.ctx, words[0], words[1:]...)
	command.Dir, command.Stdout, command.Stderr = b.dir, log, log
	command.Env = append(os.Environ(), "PLAN_STATE_DIR="+b.path("jobs"))
	began := time.Now()
	if err := command.Run(); err != nil {
		printed, _ := os.ReadFile(log.Name())
		return cost{}, fmt.Errorf("%v: %w\n%s", words, err, printed[max(0, len(printed)-2000):])
	}
	state := command.ProcessState
	peak := state.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS != "darwin" {
		peak *= 1024
	}
	return cost{time.Since(began), state.UserTime() + state.SystemTime(), float64(peak) / 1e6}, nil
}

// median measures that many times, and returns the median of each figure.
func median(runs int, measure func() (cost, error)) (cost, error) {
	costs := make([]cost, max(runs, 1))
	for i := range costs {
		var err error
		if costs[i], err = measure(); err != nil {
			return cost{}, err
		}
	}
	return medianOf(costs), nil
}

func medianOf(costs []cost) cost {
	var walls, cpus []time.Duration
	var megabytes []float64
	for _, taken := range costs {
		walls, cpus, megabytes = append(walls, taken.wall), append(cpus, taken.cpu), append(megabytes, taken.megabytes)
	}
	return cost{middle(walls), middle(cpus), middle(megabytes)}
}

func middle[T time.Duration | float64](figures []T) T {
	slices.Sort(figures)
	return (figures[(len(figures)-1)/2] + figures[len(figures)/2]) / 2
}
