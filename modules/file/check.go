package file

import (
	"context"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
	"github.com/sshplan/sshplan/modules/internal/source"
)

type checkArgs struct {
	CheckCmd []string `salt:"check_cmd" help:"A command that gets the path of a copy of the new contents as its last word. If it fails, the file stays as it is."`
	TmpDir   string   `salt:"tmp_dir" help:"The directory for that copy."`
	TmpExt   string   `salt:"tmp_ext" help:"An ending for that copy's name, such as .conf."`
}

// check runs check_cmd on a copy of the new contents, and fails if it refuses them.
func (a checkArgs) check(ctx context.Context, c *modules.Call, wanted *source.Source, given perms) (modules.Outcome, error) {
	if len(a.CheckCmd) == 0 {
		return modules.Outcome{}, nil
	}
	if wanted.IsURL() { // what is written must be the download that was checked
		if _, err := wanted.OnHost(ctx, c); err != nil {
			return modules.Outcome{}, err
		}
	}
	staged, err := wanted.Fetch(ctx, c, a.TmpDir)
	if err != nil {
		return modules.Outcome{}, err
	}
	out, err := c.Host.Act(ctx, modules.Action{Name: "check_cmd " + wanted.Sum.Hex, Script: a.script(staged, given), Keeps: []modules.Thing{{}}})
	if err != nil || out.Status == 0 {
		return modules.Outcome{}, err
	}
	comment := "check_cmd execution failed"
	for _, text := range []string{out.Stdout, out.Stderr} {
		if text = strings.TrimSpace(text); text != "" {
			comment += "\n" + text
		}
	}
	return modules.Outcome{Extra: modules.MapOf("skip_watch", true)}, modules.Failf("%s", comment)
}

func (a checkArgs) script(staged string, given perms) string {
	checked := hostfile.Entry{Path: staged + a.TmpExt}
	script := "t=" + hostfile.Word(checked.Path) + `; trap 'rm -f "$t"' EXIT` + "\n"
	if a.TmpExt != "" {
		script += "mv " + hostfile.Word(staged) + ` "$t" || exit` + "\n"
	}
	if given.mode != "" {
		given.mode = hostfile.ModeOf(given.mode.Bits() & 0o700)
	}
	script += newRepairs().add(checked, given).script()
	for _, command := range a.CheckCmd {
		script += "(eval " + shell.Quote(strings.TrimSpace(command)+" "+hostfile.Word(checked.Path)) + ") || exit\n"
	}
	return script
}
