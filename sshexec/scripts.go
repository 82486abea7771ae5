package sshexec

import (
	"embed"
	"fmt"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
)

//go:embed sh/*.sh
var scripts embed.FS

// A part of the shell library is sent to a shell when a request first needs it. That keeps
// a connection's first request within the ten packets that TCP sends without an answer.
type part struct{ text string }

var (
	leasePart  = &part{compact("lease")}
	jobPart    = &part{compact("scope", "job")}
	uploadPart = &part{compact("upload")}
	resumePart = &part{compact("resume")} // needs jobPart
	groupPart  = &part{compact("group")}  // needs jobPart

	coreScript      = compact("core", "places", "shared")
	pulseScript     = compact("pulse")
	bootStateScript = compact("bootstate")
	surveyScript    = compact("survey")
	wrapper         = compact("shared", "wrapper")
	// pipesScript goes before the wrapper on hosts with SELinux.
	pipesScript = compact("pipes")
	// partsScript goes before the wrapper of a group.
	partsScript = compact("parts")
)

// compact joins scripts without comments and indentation: bash reads its input byte by byte.
func compact(names ...string) string {
	var text strings.Builder
	for _, name := range names {
		source, err := scripts.ReadFile("sh/" + name + ".sh")
		if err != nil {
			panic(err)
		}
		for line := range strings.Lines(string(source)) {
			if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
				text.WriteString(line + "\n")
			}
		}
	}
	return text.String()
}

// runScript returns the sh text that runs commands, each with a result of its own.
func (p *peer) runScript(commands ...Command) string {
	run := "plan_run "
	if p.launch().OnTerminal() {
		run = "plan_run_tty "
	}
	var text strings.Builder
	for _, c := range commands {
		if len(c.Stdin) > 0 {
			text.WriteString(shell.Printf(c.Stdin) + " 2>/dev/null | ")
		}
		text.WriteString(run + shell.Quote(c.Script) + "\n")
	}
	return text.String()
}

func checkCommands(commands ...Command) error {
	for _, c := range commands {
		if at := strings.IndexByte(c.Script, 0); at >= 0 {
			return fmt.Errorf("a command has a NUL byte at offset %d, which a shell cannot hold; send such data as its input", at)
		}
	}
	return nil
}
