package pkg

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/sshplan/sshplan/internal/text/english"
	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/undo"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/snapshot"
)

const undoesPackages = "the packages and those that went with them, with their holds and configuration files"

// reach tells which installed packages a transaction will replace or remove, so that their files can be kept first.
type reach struct {
	named     []string
	rehearsal string // sh that changes nothing, and whose output names the others
	purges    bool
}

// A remover is a driver whose removal takes along the packages that need the named ones.
type remover interface {
	simulateRemoval(items []item, o options) string
}

// A locker is a driver whose rehearsals do not wait for its lock.
type locker interface {
	// tryLock changes nothing, and fails as a transaction would while another program has the lock.
	tryLock() string
}

func (s *system) reachOfInstall(items []item, o options) reach {
	o.DownloadOnly = false
	return reach{named: itemNames(items), rehearsal: s.simulate(items, o)}
}

// reachOfWanted is for a test run, which picks no versions and fetches no files.
func (s *system) reachOfWanted(targets []wanted, o options) reach {
	items := make([]item, len(targets))
	for i, w := range targets {
		items[i].name = w.name
		if conditions, _ := parseConditions(w.version); len(conditions) == 1 && conditions[0].operator == "==" && w.version != latestVersion {
			items[i].version = conditions[0].version
		}
	}
	return s.reachOfInstall(items, o)
}

func (s *system) reachOfRemoval(items []item, o options, how removal) reach {
	r := reach{named: itemNames(items), purges: how == purging}
	if d, takesOthers := s.driver.(remover); takesOthers {
		r.rehearsal = d.simulateRemoval(items, o)
	}
	return r
}

func (s *system) packagesThing(subject string, r reach, o options) modules.Thing {
	var named []string
	for _, name := range r.named {
		// rpm's part of the script knows a package by its name alone.
		base, _ := s.db.splitArch(name)
		named = append(named, name, base)
	}
	return modules.Thing{
		Kind:    &modules.UndoKind{Name: "packages", Script: snapshot.Functions + s.undoScript() + undoScript.String()},
		Subject: subject,
		Data: exports(o) + "named=" + shell.Quote(strings.Join(named, " ")) + " purges=" + shell.Quote(shell.Flag(r.purges)) + "\n" +
			shell.Function("rehearse", r.rehearsal),
	}
}

func nameSome(names []string) string {
	const most = 5
	return cmp.Or(english.Some(names, most), "all")
}

// things names what a transaction changes. It may lift holds, and set them again for other versions.
func (s *system) things(r reach, o options) []modules.Thing {
	return append(undo.All(undo.File, s.holdFiles()...), s.packagesThing(nameSome(r.named), r, o))
}

func (s *system) holdThings(names []string) []modules.Thing {
	if files := s.holdFiles(); files != nil {
		return undo.All(undo.File, files...)
	}
	return []modules.Thing{s.packagesThing("the holds of "+nameSome(names), reach{}, options{})}
}

// forTest lets a test run tell which old versions cannot be had. A real one keeps them later, once the indexes are fresh.
func (s *system) forTest(r reach, o options) []modules.Thing {
	if !s.call.Test {
		return nil
	}
	return s.things(r, o)
}

// keep has an undoable job keep what a transaction will change. That depends on the indexes, so a refresh that is due comes first.
func (s *system) keep(ctx context.Context, t *transaction) (context.Context, error) {
	if !undo.IsOn(ctx) {
		return ctx, nil
	}
	if _, err := t.refresh.run(ctx, s); err != nil {
		return ctx, err
	}
	t.refresh = nil
	// What another program changes while the transaction waits for it would pass for the job's doing.
	if d, mustWait := s.driver.(locker); mustWait {
		if _, err := s.act(ctx, modules.Action{Name: "await-lock", Script: d.tryLock(), Harmless: true, Quiet: true}, t.options.lockArgs); err != nil {
			return ctx, err
		}
	}
	return modules.Keep(ctx, s.things(t.reach, t.options)...)
}

func (a apt) undoScript() string {
	get := a.get(options{AllowDowngrades: true, NoRecommends: true}).
		add("--allow-change-held-packages", "-o", "DPkg::Lock::Timeout=600", "-o", "APT::Sandbox::User=root", "-o", "APT::Get::AutomaticRemove=0")
	return shell.Function("plan_apt", get.String()+` "$@"`) + undoAptScript.String()
}

func (apt) holdFiles() []string { return nil }

func (a apt) simulateRemoval(items []item, o options) string {
	return a.get(o).add("-s", "--allow-change-held-packages", "remove").addItems(items, pinWithEquals).String()
}

func (apt) tryLock() string { return "apt-get -q check" }

// undoScript tries each way to download a package: "download" is a plugin's, and the others depend on what is installed.
func (r redHat) undoScript() string {
	o := options{UpdateHolds: new(true)}
	run := r.query(o).add(withoutHolds).String()
	download := fmt.Sprintf(`set -- "$1-${2#*:}.$3"
%[1]s download "$1" || for verb in reinstall downgrade install; do ! %[1]s $verb --downloadonly --downloaddir="$PWD" "$1" || break; done`, run)
	offers := r.listing(o).add("--showduplicates", "--available").String() + ` "$1"`
	if r.program == "yum" {
		offers = r.listing(o).add("--showduplicates", "available").String() + ` "$1"`
	}
	return shell.Function("plan_download", download) + shell.Function("plan_offers", offers) + undoRPMScript.String()
}

func (dnf) holdFiles() []string  { return []string{"/etc/dnf/plugins/versionlock.list"} }
func (dnf5) holdFiles() []string { return []string{"/etc/dnf/versionlock.toml"} }
func (yum) holdFiles() []string  { return []string{"/etc/yum/pluginconf.d/versionlock.list"} }

func (r redHat) simulateRemoval(items []item, o options) string {
	return rehearsal(r.declining(o).add("--setopt=clean_requirements_on_remove=0", "remove").addItems(items, redHatPin))
}

func (z zypper) undoScript() string {
	run := "ZYPP_LOCK_TIMEOUT=600 " + z.base(options{}).String()
	return shell.Function("plan_download", run+` --pkg-cache-dir "$PWD" download "$1.$3=$2"`) +
		shell.Function("plan_offers", run+` search --details --match-exact --type package "$1" | grep -vF '(System Packages)'`) + undoRPMScript.String()
}

func (zypper) holdFiles() []string { return []string{"/etc/zypp/locks"} }

func (z zypper) simulateRemoval(items []item, o options) string {
	return informing(z.base(o).add("--xmlout", "remove", "--dry-run").addItems(items, pinWithEquals))
}

func (pacman) undoScript() string  { return undoPacmanScript.String() }
func (pacman) holdFiles() []string { return []string{"/etc/pacman.conf"} }

func (apk) undoScript() string  { return undoApkScript.String() }
func (apk) holdFiles() []string { return nil }
