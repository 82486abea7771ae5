// Package locale generates glibc's locales, and sets the system's.
package locale

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/hostcmd"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
	"github.com/sshplan/sshplan/modules/internal/lookup"
	"github.com/sshplan/sshplan/modules/internal/platform"
)

const (
	supportedFile = "/usr/share/i18n/SUPPORTED"
	// generateFile lists the locales that an upgrade of glibc generates anew.
	generateFile = "/etc/locale.gen"
	systemdFile  = "/etc/locale.conf"
	debianFile   = "/etc/default/locale"
)

var listProbe = modules.Probe{Name: "locale.list", Script: hostcmd.Need("locale", "glibc's tools") + "locale -a"}

// Register adds the locale states and functions.
func Register(r *modules.Registry) {
	modules.AddState(r, modules.State[nameArgs]{Name: "locale.present", Help: "Makes sure that a locale has been generated.", Decide: present})
	modules.AddState(r, modules.State[nameArgs]{Name: "locale.system", Help: "Makes sure that the system's LANG is this locale, which is generated if need be.", Decide: system})
	lookup.Add(r, modules.Function[struct{}]{Name: "locale.list_avail", Help: "Returns the locales that have been generated."},
		func(ctx context.Context, c *modules.Call, _ struct{}) (modules.Value, error) {
			text, err := hostcmd.Ask(ctx, c, listProbe)
			return value.Strings(hostcmd.Lines(text)), err
		})
	lookup.Add(r, modules.Function[nameArgs]{Name: "locale.avail", Help: "Tells whether a locale has been generated."},
		func(ctx context.Context, c *modules.Call, a nameArgs) (modules.Value, error) {
			return a.isAvailable(ctx, c)
		})
	lookup.Add(r, modules.Function[nameArgs]{Name: "locale.gen_locale", Help: "Generates a locale."},
		func(ctx context.Context, c *modules.Call, a nameArgs) (modules.Value, error) {
			return true, a.generate(ctx, c)
		})
	lookup.Add(r, modules.Function[struct{}]{Name: "locale.get_locale", Help: "Returns the system's LANG, or ''."},
		func(ctx context.Context, c *modules.Call, _ struct{}) (modules.Value, error) {
			file, err := systemFile(ctx, c)
			return langIn(file), err
		})
	lookup.Add(r, modules.Function[nameArgs]{Name: "locale.set_locale", Help: "Sets the system's LANG."},
		hostcmd.AsFunction(system))
}

type nameArgs struct {
	Name string `salt:"name,required,alias=locale" help:"The locale, such as en_US.UTF-8. Its character map may follow, after a space."`
}

var localeName = regexp.MustCompile(`^([A-Za-z]\w*)(?:\.([\w-]+))?(@\w+)?(?: (\w[\w-]*))?$`)

func (a nameArgs) Validate() error {
	if !localeName.MatchString(a.Name) {
		return fmt.Errorf("%.80q is not the name of a locale, such as en_US.UTF-8", a.Name)
	}
	return nil
}

// locale is a name in its parts, as in language_TERRITORY.codeset@modifier charmap.
type locale struct{ base, codeset, modifier, charmap string }

func parse(name string) locale {
	if parts := localeName.FindStringSubmatch(name); parts != nil {
		return locale{parts[1], parts[2], parts[3], parts[4]}
	}
	return locale{}
}

func (l locale) name() string { return strings.TrimSuffix(l.base+"."+l.codeset, ".") + l.modifier }

// key is the same for the spellings of one locale, such as en_US.UTF-8 and en_US.utf8.
func (l locale) key() string { return strings.ToLower(strings.ReplaceAll(l.name(), "-", "")) }

func (a nameArgs) isAvailable(ctx context.Context, c *modules.Call) (bool, error) {
	text, err := hostcmd.Ask(ctx, c, listProbe)
	key := parse(a.Name).key()
	return slices.ContainsFunc(hostcmd.Lines(text), func(name string) bool { return parse(name).key() == key }), err
}

// complete adds the character map from glibc's list, or else from the name.
func (l locale) complete(supported []string) (locale, error) {
	for _, line := range supported {
		if known := parse(strings.TrimSpace(line)); known.key() == l.key() && (l.charmap == "" || l.charmap == known.charmap) {
			return known, nil
		}
	}
	if l.charmap = cmp.Or(l.charmap, l.codeset); strings.EqualFold(l.charmap, "utf8") {
		l.charmap = "UTF-8"
	}
	if l.charmap == "" {
		return l, fmt.Errorf("%s is not in %s; give its character map too, as in '%s UTF-8'", l.name(), supportedFile, l.name())
	}
	return l, nil
}

// enabledIn returns locale.gen's text with a line for the locale.
func (l locale) enabledIn(file hostcmd.Config) string {
	line, lines := l.name()+" "+l.charmap+"\n", file.Lines()
	words := func(text string) string { return strings.Join(strings.Fields(text), " ") + "\n" }
	if slices.ContainsFunc(lines, func(text string) bool { return words(text) == line }) {
		return file.Text
	}
	for i, text := range slices.Backward(lines) { // the first lines may be examples
		if words(strings.TrimLeft(text, "# ")) == line {
			lines[i] = line
			return strings.Join(lines, "")
		}
	}
	return file.Text + line
}

// generate compiles one locale. locale-gen would compile all of them anew, and hides failures.
func (a nameArgs) generate(ctx context.Context, c *modules.Call) error {
	if _, err := c.Host.Look(ctx, hostfile.Stat(supportedFile), hostfile.Content(supportedFile), hostfile.Stat(generateFile), hostfile.Content(generateFile)); err != nil {
		return err
	}
	supported, err := hostcmd.ReadConfig(ctx, c, supportedFile)
	if err != nil {
		return err
	}
	list, err := hostcmd.ReadConfig(ctx, c, generateFile)
	if err != nil {
		return err
	}
	l, err := parse(a.Name).complete(supported.Lines())
	if err != nil {
		return err
	}
	script := hostcmd.Need("localedef", "glibc's tools") + "umask 022\n" + shell.Join("localedef", "-c", "-i", l.base+l.modifier, "-f", l.charmap, l.name())
	out, err := c.Host.Act(ctx, modules.Action{Name: "localedef", Script: script, Then: []modules.Probe{listProbe}})
	if err != nil {
		return err
	}
	// localedef's status is 1 for mere warnings, so the list decides.
	if made, err := a.isAvailable(ctx, c); err != nil || !made {
		return cmp.Or(err, fmt.Errorf("Failed to generate locale %s. Its sources come with the package locales or glibc-locale-source. %w",
			a.Name, cmp.Or(out.Err(), errors.New("locale -a does not list it"))))
	}
	if !list.Exists() {
		return nil
	}
	return list.Save(ctx, c, l.enabledIn(list))
}

func present(ctx context.Context, c *modules.Call, a nameArgs) (modules.Decision, error) {
	if found, err := a.isAvailable(ctx, c); err != nil || found {
		return modules.Decision{Outcome: decide.Outcome(nil, "Locale %s is already present", a.Name)}, err
	}
	return decide.Pending(decide.Outcome(nil, "Locale %s needs to be generated", a.Name), decide.Outcome(modules.MapOf("locale", a.Name), "Generated locale %s", a.Name),
		func(ctx context.Context) error { return a.generate(ctx, c) })
}

// systemFile returns the file that sets LANG. On newer Debian systems, Debian's is a link to systemd's.
func systemFile(ctx context.Context, c *modules.Call) (hostcmd.Config, error) {
	host, _, err := platform.With(ctx, c, hostfile.Stat(systemdFile), hostfile.Content(systemdFile), hostfile.Stat(debianFile), hostfile.Content(debianFile))
	if err != nil {
		return hostcmd.Config{}, err
	}
	if host.Packager == platform.Apt {
		return hostcmd.ReadConfig(ctx, c, debianFile)
	}
	if host.Init != platform.Systemd {
		return hostcmd.Config{}, errors.New("The system's locale can be set only with systemd, or on Debian and its kin")
	}
	return hostcmd.ReadConfig(ctx, c, systemdFile)
}

var langLine = regexp.MustCompile(`(?m)^[ \t]*(?:export[ \t]+)?LANG=["']?([^"'\s]*).*$`)

func langIn(file hostcmd.Config) (lang string) {
	for _, match := range langLine.FindAllStringSubmatch(file.Text, -1) {
		lang = match[1]
	}
	return lang
}

func system(ctx context.Context, c *modules.Call, a nameArgs) (modules.Decision, error) {
	file, err := systemFile(ctx, c)
	lang := parse(a.Name).name()
	if err != nil || langIn(file) == lang {
		return modules.Decision{Outcome: decide.Outcome(nil, "System locale %s already set", a.Name)}, err
	}
	text := file.Text + "LANG=" + lang + "\n"
	if langLine.MatchString(file.Text) {
		text = langLine.ReplaceAllLiteralString(file.Text, "LANG="+lang)
	}
	return decide.Pending(decide.Outcome(nil, "System locale %s needs to be set", a.Name), decide.Outcome(modules.MapOf("locale", a.Name), "Set system locale %s", a.Name),
		func(ctx context.Context) error {
			decision, err := present(ctx, c, a)
			if _, err := hostcmd.Perform(ctx, decision, err); err != nil {
				return err
			}
			return file.Save(ctx, c, text)
		})
}
