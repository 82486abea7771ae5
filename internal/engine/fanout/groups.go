package fanout

import (
	"context"
	"fmt"
	"slices"

	"github.com/sshplan/sshplan/internal/engine/call"
	"github.com/sshplan/sshplan/internal/engine/job"
	"github.com/sshplan/sshplan/internal/engine/rollout"
	"github.com/sshplan/sshplan/internal/engine/session"
	"github.com/sshplan/sshplan/internal/text/english"
	"github.com/sshplan/sshplan/internal/value"
)

// Groups returns the groups that limits put a rollout's hosts in. Hosts are asked only for a
// grain that the inventory does not give every one of those.
func Groups(ctx context.Context, j *job.Job, limits []rollout.Limit, targeted []string) (groups []rollout.Group, err error) {
	for _, limit := range limits {
		values, lacking := InventoryValues(j, limit.Grain, targeted)
		if len(lacking) > 0 {
			if err := askValues(ctx, j, limit.Grain, targeted, values); err != nil {
				return nil, err
			}
		}
		groups = append(groups, limit.Groups(targeted, values)...)
	}
	return groups, nil
}

// InventoryValues returns the values of a grain by host, as far as the inventory has them, and the targeted hosts for which it has none.
func InventoryValues(j *job.Job, grain string, targeted []string) (values map[string][]string, lacking []string) {
	values = map[string][]string{}
	for _, id := range j.HostIDs() {
		if found := valuesOf(j.Inventory.Host(id).Grains, grain); found != nil {
			values[id] = found
		}
	}
	return values, slices.DeleteFunc(slices.Clone(targeted), func(id string) bool { return values[id] != nil })
}

// valuesOf puts a host whose grain is a list into a group for each item.
func valuesOf(grains *value.Map, grain string) (values []string) {
	v, _ := value.Traverse(grains, grain, ":")
	items := []value.Value{v}
	if list, isList := v.(*value.List); isList {
		items = list.Items
	}
	for _, item := range items {
		if item != nil && item != "" {
			values = append(values, value.Str(item))
		}
	}
	return values
}

// askValues adds what hosts say themselves. One that does not answer, and has not before, could be in any group.
func askValues(ctx context.Context, j *job.Job, grain string, targeted []string, values map[string][]string) error {
	var lacking, silent []string
	var cause error
	earlier := j.Record.GrainValues(grain)
	toAsk := slices.DeleteFunc(j.HostIDs(), func(id string) bool { return values[id] != nil })
	for _, answer := range Each(j, toAsk, func(s *session.Session) (*value.Map, error) { return call.Unrecorded(s).Facts().Grains(ctx) }) {
		_, isTargeted := slices.BinarySearch(targeted, answer.Host)
		switch found := valuesOf(answer.Value, grain); {
		case found != nil:
			values[answer.Host] = found
		case answer.Err != nil && earlier[answer.Host] != nil:
			values[answer.Host] = earlier[answer.Host]
		case answer.Err != nil:
			silent, cause = append(silent, answer.Host), answer.Err
		case isTargeted:
			lacking = append(lacking, answer.Host)
		}
	}
	if len(lacking) > 0 {
		return LacksGrain(grain, lacking)
	}
	if len(silent) > 0 {
		return fmt.Errorf("the limit by '%s' cannot be kept, as %s cannot be asked for that grain (%w); set it in the inventory", grain, english.Some(silent, namedHosts), cause)
	}
	j.Record.SaveGrainValues(grain, values)
	return nil
}

// namedHosts is how many hosts an error names.
const namedHosts = 10

// LacksGrain is the error for targeted hosts that a limit cannot count.
func LacksGrain(grain string, hosts []string) error {
	return fmt.Errorf("there is a limit by the grain '%s', which is missing on %s; set it in the inventory, or take the limit away (in a step, with 'at_most: {}')", grain, english.Some(hosts, namedHosts))
}
