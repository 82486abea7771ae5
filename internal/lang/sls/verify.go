package sls

import (
	"slices"

	"github.com/sshplan/sshplan/internal/value"
)

// strictRequisites are those that Salt's verify_high checks. The others may be empty.
var strictRequisites = []value.Value{"require", "watch", "prereq", "onchanges"}

// verify checks what can only be judged once extensions are in.
func (c *compiler) verify() {
	needs := map[string]need{}
	for _, b := range c.blocks {
		for _, d := range b.declarations {
			if d.function == "" {
				c.faults.Add(d.origin, "No function declared in state '%s' in SLS '%s'", d.module, b.sls)
			}
			for key, v := range d.args.All() {
				_, isList := v.(*value.List)
				switch strict := slices.Contains(strictRequisites, key); {
				case key == "names" && !isList:
					c.faults.Add(d.args.KeyOrigin(key), "The 'names' argument in state '%s' in SLS '%s' needs to be formed as a list", b.id, b.sls)
				case !isList && (strict || (isRequisite(key) && v != nil)):
					c.faults.Add(d.args.KeyOrigin(key), "The %s statement in state '%s' in SLS '%s' needs to be formed as a list", key, b.id, b.sls)
				case strict:
					c.checkMutual(needs, b, d.module, c.readRequisites(b, d.args, key))
				}
			}
		}
	}
}

// need is what a state of a module asks for: modules by ID.
type need struct {
	module string
	of     map[string]string
}

// checkMutual finds two states that name each other by module and ID. Like
// verify_high, it keeps only the last list of each ID; the engine finds all other cycles.
func (c *compiler) checkMutual(needs map[string]need, b *block, module string, requisites []Requisite) {
	own := need{module, make(map[string]string, len(requisites))}
	needs[b.id] = own
	for _, r := range requisites {
		own.of[r.Pattern] = r.Module
		if other := needs[r.Pattern]; other.module == r.Module && other.of[b.id] == module {
			c.faults.Add(r.Origin, `A recursive requisite was found, SLS "%s" ID "%s" ID "%s"`, b.sls, b.id, r.Pattern)
		}
	}
}
