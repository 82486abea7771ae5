package selinux

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/hostcmd"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
	"github.com/sshplan/sshplan/modules/internal/lookup"
)

// The policy has thousands of rules, so only those that hold a subject's text leave the host.
var fileRulesKind = &modules.ProbeKind{
	Name: "selinux.file_rules", Split: hostcmd.SplitEach,
	Script: hostcmd.Each(needSemanage + "rules=$(semanage fcontext -l -n) || exit\n" + `answer() { printf '%s\n' "$rules" | grep -F -e "$1 " || [ $? = 1 ]; }` + "\n"),
}

var fileTypes = map[string]string{
	"a": "all files", "f": "regular file", "d": "directory", "c": "character device", "b": "block device", "s": "socket", "l": "symbolic link", "p": "named pipe",
}

func registerFileRules(r *modules.Registry) {
	modules.AddState(r, modules.State[fileRuleArgs]{Name: "selinux.fcontext_policy_present", Help: "Makes sure that the policy has a rule for the context of some files. It relabels none.", Decide: addFileRule})
	modules.AddState(r, modules.State[fileRuleArgs]{Name: "selinux.fcontext_policy_absent", Help: "Makes sure that the policy lacks such a rule.", Decide: deleteFileRule})
	modules.AddState(r, modules.State[relabelArgs]{Name: "selinux.fcontext_policy_applied", Help: "Makes sure that files have the types that the policy gives them.", Decide: relabel})
	addCommand(r, "selinux.fcontext_add_policy", "Adds or changes a rule for the context of some files.", addFileRule)
	addCommand(r, "selinux.fcontext_delete_policy", "Removes a rule for the context of some files.", deleteFileRule)
	addCommand(r, "selinux.fcontext_apply_policy", "Gives files the contexts of the policy.", relabel)
	lookup.Add(r, modules.Function[relabelArgs]{Name: "selinux.fcontext_policy_is_applied", Help: "Returns what restorecon would change, or ''."},
		func(ctx context.Context, c *modules.Call, a relabelArgs) (modules.Value, error) {
			return a.mislabelled(ctx, c)
		})
	lookup.Add(r, modules.Function[fileRuleArgs]{Name: "selinux.fcontext_get_policy", Help: "Returns a rule for the context of some files, or None."},
		func(ctx context.Context, c *modules.Call, a fileRuleArgs) (modules.Value, error) {
			rule, err := a.find(ctx, c)
			if rule == nil || !a.accepts(*rule) {
				return nil, err
			}
			return a.describe(*rule), err
		})
}

// label is an SELinux context.
type label struct{ user, role, kind, level string }

func parseLabel(text string) label {
	parts := append(strings.SplitN(text, ":", 4), "", "", "")
	return label{parts[0], parts[1], parts[2], parts[3]}
}

func (l label) describe() *modules.Map {
	return modules.MapOf("sel_user", l.user, "sel_role", l.role, "sel_type", l.kind, "sel_level", l.level)
}

type fileRuleArgs struct {
	Name     string `salt:"name,required" help:"A regular expression for the paths, such as /srv/www(/.*)?."`
	FileType string `salt:"filetype" default:"a" help:"a for all files, or one of f, d, c, b, s, l and p."`
	Type     string `salt:"sel_type" help:"The type. It is required for a new rule."`
	User     string `salt:"sel_user" help:"The SELinux user."`
	Level    string `salt:"sel_level" help:"The range."`
}

func (a fileRuleArgs) Validate() error {
	if fileTypes[a.FileType] == "" {
		return fmt.Errorf("filetype must be one of a, f, d, c, b, s, l and p, not '%s'", a.FileType)
	}
	return hostcmd.Word("the expression", a.Name)
}

// find returns the context of the rule for these paths and this type of file, or nil.
func (a fileRuleArgs) find(ctx context.Context, c *modules.Call) (*label, error) {
	text, err := hostcmd.Ask(ctx, c, modules.Probe{Kind: fileRulesKind, Subject: a.Name})
	var found *label
	for line := range strings.Lines(text) {
		if f := strings.Fields(line); len(f) > 2 && f[0] == a.Name && strings.Join(f[1:len(f)-1], " ") == fileTypes[a.FileType] {
			found = new(parseLabel(f[len(f)-1]))
		}
	}
	return found, err
}

const noLabel = "<<none>>"

func (a fileRuleArgs) accepts(l label) bool {
	if strings.EqualFold(a.Type, noLabel) {
		return strings.EqualFold(l.user, noLabel)
	}
	return cmp.Or(a.Type, l.kind) == l.kind && cmp.Or(a.User, l.user) == l.user && cmp.Or(a.Level, l.level) == l.level
}

func (a fileRuleArgs) describe(l label) *modules.Map {
	described := modules.MapOf("filespec", a.Name, "filetype", fileTypes[a.FileType])
	value.Update(described, l.describe())
	return described
}

func addFileRule(ctx context.Context, c *modules.Call, a fileRuleArgs) (modules.Decision, error) {
	if a.Type == "" {
		return modules.Decision{}, errors.New("sel_type is required")
	}
	rule, err := a.find(ctx, c)
	if err != nil || (rule != nil && a.accepts(*rule)) {
		return modules.Decision{Outcome: decide.Outcome(nil, "SELinux policy for %q already present with type %s", a.Name, a.Type)}, err
	}
	verb, changes := "--add", modules.MapOf("old", value.NewMap(), "new", modules.MapOf(a.Name, modules.MapOf("filetype", fileTypes[a.FileType], "sel_type", a.Type)))
	if rule != nil {
		verb, changes = "--modify", modules.MapOf("old", modules.MapOf(a.Name, modules.MapOf("sel_type", rule.kind)), "new", modules.MapOf(a.Name, modules.MapOf("sel_type", a.Type)))
	}
	words := slices.Concat([]string{"fcontext", verb, "--ftype=" + a.FileType, "--type=" + a.Type}, option("--seuser", a.User), option("--range", a.Level), []string{a.Name})
	return decide.Pending(decide.Outcome(nil, "SELinux policy for %q is set to get type %s", a.Name, a.Type), decide.Outcome(changes, "SELinux policy for %q has type %s", a.Name, a.Type), semanage(c, words...))
}

func deleteFileRule(ctx context.Context, c *modules.Call, a fileRuleArgs) (modules.Decision, error) {
	rule, err := a.find(ctx, c)
	if err != nil || rule == nil || !a.accepts(*rule) {
		return modules.Decision{Outcome: decide.Outcome(nil, "SELinux policy for %q already absent", a.Name)}, err
	}
	changes := modules.MapOf("old", modules.MapOf(a.Name, a.describe(*rule)), "new", value.NewMap())
	return decide.Pending(decide.Outcome(changes, "SELinux policy for %q is set to be removed", a.Name), decide.Outcome(changes, "SELinux policy for %q was removed", a.Name),
		semanage(c, "fcontext", "--delete", "--ftype="+a.FileType, a.Name))
}

type relabelArgs struct {
	Name      string `salt:"name,required" help:"The absolute path."`
	Recursive bool   `salt:"recursive" help:"Also all below it."`
}

func (a relabelArgs) Validate() error { return hostcmd.Absolute("name", a.Name) }

func (a relabelArgs) restorecon(options string) string {
	if a.Recursive {
		options += " -R"
	}
	return hostcmd.Need("restorecon", "policycoreutils") + "restorecon " + options + " " + hostfile.Word(a.Name)
}

func (a relabelArgs) mislabelled(ctx context.Context, c *modules.Call) (string, error) {
	// Where SELinux is off, restorecon succeeds and says nothing.
	script := "selinuxenabled || { echo 'SELinux is not enabled' >&2; exit 1; }\n" + a.restorecon("-n -v")
	text, err := hostcmd.Ask(ctx, c, modules.Probe{Name: "selinux.mislabelled", Script: script})
	return strings.TrimSpace(text), err
}

var relabelLine = regexp.MustCompile(`(?m)^(?:Would relabel (.*) from (\S+) to |restorecon reset (.*) context (\S+)->)(\S+)$`)

func relabel(ctx context.Context, c *modules.Call, a relabelArgs) (modules.Decision, error) {
	text, err := a.mislabelled(ctx, c)
	if err != nil {
		return modules.Decision{}, decide.NotReady(err)
	}
	changes := value.NewMap()
	for _, f := range relabelLine.FindAllStringSubmatch(text, -1) {
		before, after := parseLabel(f[2]+f[4]).describe(), parseLabel(f[5]).describe()
		for key, part := range before.All() {
			if other, _ := after.Get(key); other == part {
				before.Delete(key)
				after.Delete(key)
			}
		}
		changes.Set(f[1]+f[3], modules.MapOf("old", before, "new", after))
	}
	if changes.Len() == 0 {
		return decide.Settled("SELinux policies are already applied for %s", a.Name)
	}
	return decide.Pending(decide.Outcome(nil, "%d paths would be relabelled", changes.Len()), decide.Outcome(changes, "%d paths were relabelled", changes.Len()),
		func(ctx context.Context) error {
			return c.Do(ctx, modules.Action{Name: "restorecon", Script: a.restorecon("-F")})
		})
}
