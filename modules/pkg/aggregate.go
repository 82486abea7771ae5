package pkg

import (
	"context"
	"reflect"
	"slices"

	"github.com/sshplan/sshplan/internal/aggregate"
	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/internal/text/glob"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

// member is a later state whose packages go into this state's transaction.
type member struct {
	*aggregate.Member
	packages []wanted
}

var installingSignature = signature.New(reflect.TypeFor[installing](), "a pkg state", nil, "", nil)

// packagesIn returns the packages that the arguments of a valid state name.
func packagesIn(args *value.Map) ([]wanted, error) {
	naming := value.NewMap()
	for _, key := range []string{"name", "version", "pkgs", "sources"} {
		if arg, given := args.Get(key); given {
			naming.SetAt(key, arg, args.KeyOrigin(key), args.Origin(key))
		}
	}
	var decoded installing
	err := installingSignature.Decode(&decoded, nil, naming)
	return decoded.packages(), err
}

// joined returns a state's packages, followed by those of the states that are aggregated with it.
// It leaves a state to its own turn if that wants another version of a package than an earlier one.
func joined(ctx context.Context, c *modules.Call, own []wanted) (all []wanted, members []member) {
	others := aggregate.Members(ctx, c)
	if len(others) == 0 {
		return own, nil
	}
	byName := map[string]wanted{}
	add := func(packages []wanted) {
		for _, w := range packages {
			if byName[w.name] != w {
				all, byName[w.name] = append(all, w), w
			}
		}
	}
	clashes := func(w wanted) bool {
		earlier, named := byName[w.name]
		return named && earlier != w
	}
	add(own)
	for _, other := range others {
		if packages, err := packagesIn(other.Args); err == nil && !slices.ContainsFunc(packages, clashes) {
			add(packages)
			other.Joined, members = true, append(members, member{other, packages})
		}
	}
	return all, members
}

// noteEarly marks the members that name one of the packages which a transaction has changed.
func (s *system) noteEarly(members []member, changed []string) {
	isChanged := map[string]bool{}
	for _, name := range changed {
		isChanged[name] = true
	}
	for _, m := range members {
		m.Early = m.Early || slices.ContainsFunc(m.packages, func(w wanted) bool {
			name := s.normalize(w.name)
			return isChanged[name] || (isPattern(name) && slices.ContainsFunc(changed, func(other string) bool { return glob.Match(name, other) }))
		})
	}
}
