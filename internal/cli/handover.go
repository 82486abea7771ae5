package cli

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"github.com/sshplan/sshplan/internal/engine"
	"github.com/sshplan/sshplan/internal/journal"
	"github.com/sshplan/sshplan/internal/output"
	"github.com/sshplan/sshplan/internal/output/words"
	"github.com/sshplan/sshplan/internal/sshkeys"
	"github.com/sshplan/sshplan/internal/text/shell"
)

type exportCommand struct {
	JID  string   `arg:"" optional:"" name:"jid" complete:"jobs" help:"The job. Default: the last one."`
	File string   `short:"o" required:"" placeholder:"FILE" help:"The file to write."`
	To   []string `sep:"none" placeholder:"KEY" help:"Seal the file for this SSH public key, or for the keys in this file. Repeatable. A job with secrets needs it."`
}

func (*exportCommand) Help() string {
	return `The job can then no longer be resumed here. Without --to the file holds pillar values in clear, so pass it on as you would a password.

Examples:

    plan export -o tonight.job
    plan export -o tonight.job --to bob.pub`
}

func (c *exportCommand) Run(s *session) error {
	store, err := s.store()
	if err != nil {
		return err
	}
	to, err := sshkeys.Recipients(c.To)
	if err != nil {
		return fmt.Errorf("--to: %w", err)
	}
	if info, err := os.Stat(c.File); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a plain file", c.File)
	}
	file, err := os.CreateTemp(filepath.Dir(c.File), ".plan-export-")
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", c.File, err)
	}
	defer os.Remove(file.Name())
	jid, isOpen, err := (&engine.Engine{Store: store}).Export(c.JID, file, to...)
	if err := cmp.Or(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), c.File); err != nil {
		return fmt.Errorf("%w; export the job again", err)
	}
	fmt.Fprintln(s.Stderr, words.Line("Job "+jid+" is in "+c.File+"."))
	if isOpen {
		fmt.Fprintln(s.Stderr, "It can no longer be resumed here. Your colleague runs this, in their copy of the project's folder:")
		fmt.Fprintln(s.Stderr, "  "+words.Line(shell.Join("plan", "import", filepath.Base(c.File))))
	}
	return nil
}

type importCommand struct {
	File     string   `arg:"" name:"file" help:"What 'plan export' wrote."`
	Identity []string `sep:"none" placeholder:"FILE" help:"The private key that a sealed file is for. Default: those in ~/.ssh, and those that the ssh configuration names."`
}

func (*importCommand) Help() string {
	return `Run it in your copy of the folder in which the job was started: the job's paths move there.
-i, --ssh-config and --ssh-command replace the job's own for good.

Examples:

    plan import tonight.job`
}

func (c *importCommand) Run(s *session) error {
	file, err := os.Open(c.File)
	if err != nil {
		return err
	}
	defer file.Close()
	info, noSize := file.Stat()
	here, nowhere := os.Getwd()
	store, noStore := s.store()
	if err := cmp.Or(noSize, nowhere, noStore); err != nil {
		return err
	}
	e, progress := s.newEngine()
	e.Store = store
	var jid string
	archive, size, err := sshkeys.Open(file, info.Size(), sshkeys.Keys{Files: c.Identity, SSHConfig: s.SSHConfig, Ask: e.Ask})
	if err == nil {
		jid, err = e.Import(archive, size, engine.ImportOptions{Dir: here, Inventory: s.Inventory, SSHConfig: s.SSHConfig, SSHCommand: s.SSHCommand})
	}
	if progress.Close(); err != nil {
		return fmt.Errorf("%s: %w", c.File, err)
	}
	if store.Status(jid) == journal.Succeeded {
		fmt.Fprintf(s.Stderr, "Job %s is here now. It has succeeded.\n", jid)
		return nil
	}
	report, err := store.Report(jid)
	if err == nil {
		fmt.Fprintf(s.Stderr, "Job %s is yours now.\n", jid)
		output.Ending(s.Stderr, report, output.EndingOptions{StateDir: s.StateDir, Verbose: s.Verbose, NoColor: s.NoColor})
	}
	return err
}
