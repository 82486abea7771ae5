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

// company is the later states that this state's transaction concerns.
type company struct {
	members []member
	leftOut func() []*aggregate.Member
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
func joined(ctx context.Context, c *modules.Call, own []wanted) (all []wanted, with company) {
	others := aggregate.CompanyOf(ctx, c)
	if with.leftOut = others.LeftOut; len(others.Members) == 0 {
		return own, with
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
	for _, other := range others.Members {
		if packages, err := packagesIn(other.Args); err == nil && !slices.ContainsFunc(packages, clashes) {
			add(packages)
			other.Joined, with.members = true, append(with.members, member{other, packages})
		}
	}
	return all, with
}

// noteEarly marks the states whose packages a transaction has changed: the members that name one of
// the targets that it has reached, and those left out that name any package among its changes.
func (s *system) noteEarly(with company, reached []string, changes *value.Map) {
	if len(with.members) == 0 {
		return
	}
	s.markEarly(with.members, reached)
	var changed []string
	for name := range changes.All() {
		changed = append(changed, value.Str(name))
	}
	var leftOut []member
	for _, other := range with.leftOut() {
		if packages, err := packagesIn(other.Args); err == nil {
			leftOut = append(leftOut, member{other, packages})
		}
	}
	s.markEarly(leftOut, changed)
}

func (s *system) markEarly(members []member, changed []string) {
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
