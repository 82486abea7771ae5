package pkg

import (
	"context"
	"slices"

	"github.com/sshplan/sshplan/modules"
)

// An advisor is a driver whose repositories can say which versions are security fixes.
type advisor interface {
	// fixes asks for such versions. The answer may have more than those of pending upgrades.
	fixes(o options) string
	// parseFixes also says whether any repository marks its fixes at all.
	parseFixes(output string) (fixes []offer, marked bool)
}

const unmarkedFixes = "No repository of this host marks its security fixes, so none was found, and some may be missing."

// insecure returns the installed packages that lack a security fix, or nil if the host cannot tell.
func (s *system) insecure(ctx context.Context, o options) (map[string]bool, error) {
	a, advises := s.driver.(advisor)
	if !advises {
		return nil, nil
	}
	output, err := s.ask(ctx, "the security fixes", modules.Probe{Name: "pkg.security", Script: a.fixes(o)})
	if err != nil {
		return nil, err
	}
	fixes, marked := a.parseFixes(output)
	if !marked {
		return nil, nil
	}
	if err := s.lookAtAll(ctx); err != nil {
		return nil, err
	}
	names := map[string]bool{}
	for _, fix := range fixes {
		name := s.key(fix.name, fix.arch)
		versions := s.versions(name)
		if len(versions) > 0 && !slices.ContainsFunc(versions, func(v string) bool { return s.db.compare(v, fix.version) >= 0 }) {
			names[name] = true
		}
	}
	return names, nil
}
