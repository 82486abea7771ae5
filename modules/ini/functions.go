package ini

import (
	"cmp"
	"context"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/hostcmd"
	"github.com/sshplan/sshplan/modules/internal/lookup"
)

type fileArgs struct {
	nameArgs
	formatArgs
}

type sectionArgs struct {
	nameArgs
	Section string `salt:"section,required" help:"The section."`
	formatArgs
}

type optionArgs struct {
	nameArgs
	Section string `salt:"section" help:"The section, or None for what comes before the first."`
	Option  string `salt:"option,required" help:"The key."`
	formatArgs
}

func registerFunctions(r *modules.Registry) {
	lookup.Add(r, modules.Function[fileArgs]{Name: "ini.get_ini", Help: "Returns all options and sections of an INI file."},
		func(ctx context.Context, c *modules.Call, a fileArgs) (modules.Value, error) {
			e, err := a.open(ctx, c, a.Name)
			if err != nil {
				return nil, err
			}
			all := e.sections[0].options()
			for _, s := range e.sections[1:] {
				all.Set(s.name, s.options())
			}
			return all, nil
		})
	lookup.Add(r, modules.Function[sectionArgs]{Name: "ini.get_section", Help: "Returns the options of a section."},
		func(ctx context.Context, c *modules.Call, a sectionArgs) (modules.Value, error) {
			e, err := a.open(ctx, c, a.Name)
			if err != nil {
				return nil, err
			}
			return e.byName[a.Section].options(), nil
		})
	lookup.Add(r, modules.Function[optionArgs]{Name: "ini.get_option", Help: "Returns an option's value, or None."},
		func(ctx context.Context, c *modules.Call, a optionArgs) (modules.Value, error) {
			e, err := a.open(ctx, c, a.Name)
			if err != nil {
				return nil, err
			}
			found, _ := e.byName[a.Section].options().Get(a.Option)
			return found, nil
		})
	lookup.Add(r, modules.Function[presentArgs]{Name: "ini.set_option", Help: "Sets options, and returns what has changed."},
		func(ctx context.Context, c *modules.Call, a presentArgs) (modules.Value, error) {
			decision, err := optionsPresent(ctx, c, a)
			done, err := hostcmd.Perform(ctx, decision, err)
			return cmp.Or(done.Changes, value.NewMap()), err
		})
	lookup.Add(r, modules.Function[optionArgs]{Name: "ini.remove_option", Help: "Removes an option. Returns its value, or None."},
		func(ctx context.Context, c *modules.Call, a optionArgs) (modules.Value, error) {
			e, err := a.open(ctx, c, a.Name)
			if err != nil {
				return nil, err
			}
			old := e.drop(a.Section, a.Option)
			decision, err := e.decision(c)
			_, err = hostcmd.Perform(ctx, decision, err)
			return old, err
		})
	lookup.Add(r, modules.Function[sectionArgs]{Name: "ini.remove_section", Help: "Removes a section. Returns its options, or None."},
		func(ctx context.Context, c *modules.Call, a sectionArgs) (modules.Value, error) {
			if err := checkSection(a.Section); err != nil {
				return nil, err
			}
			decision, err := sectionsAbsent(ctx, c, sectionsArgs{a.nameArgs, sectionNames{a.Section}, a.formatArgs})
			done, err := hostcmd.Perform(ctx, decision, err)
			old, _ := done.Changes.Get(a.Section)
			return old, err
		})
}
