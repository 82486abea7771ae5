package alternatives

import (
	"context"
	"fmt"

	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/decide"
)

// step is a state's way to a group that is as wanted.
type step struct {
	holds              func(group) bool
	settled, predicted string
	words              []string
	newLink            string
	done               func(printed string, after group) modules.Outcome
	// extra holds the arguments that Salt repeats in the result.
	extra *modules.Map
}

func (a nameArgs) decide(c *modules.Call, g group, s step) modules.Decision {
	if s.holds(g) {
		return modules.Decision{Outcome: modules.Outcome{Comment: s.settled, Extra: s.extra}}
	}
	return modules.Decision{Outcome: modules.Outcome{Comment: s.predicted, Extra: s.extra}, Keeps: a.keeps(g, s.newLink), Act: func(ctx context.Context) (modules.Outcome, error) {
		printed, after, err := a.run(ctx, c, s.words...)
		if err == nil && !s.holds(after) {
			err = fmt.Errorf("the host does not show the change. %s", printed)
		}
		if err != nil {
			return modules.Outcome{Extra: s.extra}, fmt.Errorf("Alternative for %s not updated: %w", a.Name, err)
		}
		done := s.done(printed, after)
		done.Extra = s.extra
		return done, nil
	}}
}

func install(ctx context.Context, c *modules.Call, a installArgs) (modules.Decision, error) {
	g, err := a.find(ctx, c)
	if err != nil {
		return modules.Decision{}, err
	}
	decision := a.decide(c, g, step{
		holds:     func(g group) bool { return g.has(a.Path) },
		settled:   fmt.Sprintf("Alternative %s for %s is already registered", a.Path, a.Name),
		predicted: fmt.Sprintf("Alternative will be set for %s to %s with priority %d", a.Name, a.Path, a.Priority),
		words:     a.words(),
		newLink:   a.Link,
		extra:     modules.MapOf("link", a.Link, "path", a.Path, "priority", a.Priority),
		done: func(_ string, after group) modules.Outcome {
			changes := modules.MapOf("name", a.Name, "link", a.Link, "path", a.Path, "priority", a.Priority)
			if after.current == a.Path {
				return decide.Outcome(changes, "Alternative for %s set to path %s with priority %d", a.Name, a.Path, a.Priority)
			}
			return decide.Outcome(changes, "Alternative %s for %s registered with priority %d and not set to default", a.Path, a.Name, a.Priority)
		},
	})
	// Installing it again would drop its followers, such as manual pages.
	if g.has(a.Path) && (g.priorities[a.Path] != a.Priority || g.link != a.Link) {
		decision.Comment += fmt.Sprintf(", with link %s and priority %d. To change those, remove it first", g.link, g.priorities[a.Path])
	}
	return decision, nil
}

func remove(ctx context.Context, c *modules.Call, a pathArgs) (modules.Decision, error) {
	g, err := a.find(ctx, c)
	if err != nil {
		return modules.Decision{}, err
	}
	return a.decide(c, g, step{
		holds:     func(g group) bool { return !g.has(a.Path) },
		settled:   fmt.Sprintf("Alternative %s for %s is not registered", a.Path, a.Name),
		predicted: fmt.Sprintf("Alternative for %s will be removed", a.Name),
		words:     []string{"--remove", a.Name, a.Path},
		extra:     modules.MapOf("path", a.Path),
		done: func(_ string, after group) modules.Outcome {
			done := decide.Outcome(modules.MapOf("path", after.current), "Alternative for %s removed", a.Name)
			if after.current != "" {
				done.Comment += ". Falling back to path " + after.current
			}
			return done
		},
	}), nil
}

func set(ctx context.Context, c *modules.Call, a pathArgs) (modules.Decision, error) {
	g, err := a.find(ctx, c)
	if err != nil {
		return modules.Decision{}, err
	}
	extra := modules.MapOf("path", a.Path)
	if g.current != a.Path && !g.has(a.Path) && !decide.Promised(c, "alternatives.install", "path", a.Path) {
		return modules.Decision{Outcome: modules.Outcome{Extra: extra}}, decide.NotReady(modules.Failf("Alternative %s for %s doesn't exist", a.Path, a.Name))
	}
	return a.decide(c, g, step{
		holds:     func(g group) bool { return g.current == a.Path },
		settled:   fmt.Sprintf("Alternative for %s already set to %s", a.Name, a.Path),
		predicted: fmt.Sprintf("Alternative for %s will be set to path %s", a.Name, a.Path),
		words:     []string{"--set", a.Name, a.Path},
		extra:     extra,
		done: func(string, group) modules.Outcome {
			return decide.Outcome(modules.MapOf("path", a.Path), "Alternative for %s set to path %s", a.Name, a.Path)
		},
	}), nil
}

func auto(ctx context.Context, c *modules.Call, a nameArgs) (modules.Decision, error) {
	g, err := a.find(ctx, c)
	if err != nil {
		return modules.Decision{}, err
	}
	return a.decide(c, g, step{
		holds:     group.followsPriority,
		settled:   a.Name + " already in auto mode",
		predicted: a.Name + " will be put in auto mode",
		words:     []string{"--auto", a.Name},
		done: func(printed string, _ group) modules.Outcome {
			return modules.Outcome{Changes: modules.MapOf("result", printed)}
		},
	}), nil
}
