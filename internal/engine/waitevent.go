package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/sshplan/sshplan/internal/engine/replay"
	"github.com/sshplan/sshplan/internal/engine/requisite"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/text/glob"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/sshexec"
)

// baseline holds hosts' boots before a step. A host that did not answer has "".
type baseline map[string]sshexec.Boot

// noBoot stands for "" in a wait. Every boot differs from it.
const noBoot sshexec.Boot = "none"

type waitStep struct {
	Name    string        `salt:"name" help:"The tag: salt/minion/*/start. Without agents there are no other events to wait for."`
	Hosts   hostList      `salt:"id_list,required" help:"The hosts to wait for."`
	EventID string        `salt:"event_id" default:"id" help:"The key of the event that names the host; only 'id'."`
	Timeout time.Duration `salt:"timeout" default:"300" help:"How long to wait."`
}

// hostList also takes a map by host, such as mine.get returns.
type hostList struct{ names }

func (h *hostList) DecodeArg(v value.Value, at value.Origin) error {
	if byHost, isMap := v.(*value.Map); isMap {
		v = value.NewList(byHost.Keys()...)
	}
	return h.names.DecodeArg(v, at)
}

func (a *waitStep) Validate() error {
	if a.EventID != "id" {
		return errors.New("salt.wait_for_event supports only 'event_id: id'")
	}
	for _, host := range a.Hosts.names {
		if !glob.Match(a.Name, "salt/minion/"+host+"/start") && a.Name != "minion_start" {
			return fmt.Errorf("the tag '%s' does not match the start of %s; without agents, salt/minion/*/start is the only event to wait for", a.Name, host)
		}
	}
	return nil
}

func decideWaitStep(_ context.Context, c *modules.Call, a waitStep) (modules.Decision, error) {
	t := turnOf(c)
	if !t.node.isController {
		return modules.Decision{}, errors.New("salt.wait_for_event belongs in a plan; in a state file, use system.rebooted")
	}
	if err := t.job.checkKnown(a.Hosts.names); err != nil {
		return modules.Decision{}, err
	}
	return modules.Decision{
		Outcome: modules.Outcome{Comment: fmt.Sprintf("Orchestration would wait for event '%s'", a.Name)},
		Act:     func(ctx context.Context) (modules.Outcome, error) { return t.awaitBoots(ctx, a), nil },
	}, nil
}

func (j *job) checkKnown(hosts []string) error {
	if j.noInventory != nil {
		return j.noInventory
	}
	if strangers := slices.DeleteFunc(slices.Clone(hosts), func(id string) bool { return j.inventory.Host(id) != nil }); len(strangers) > 0 {
		return errors.New("id_list names hosts that are not in the inventory: " + strings.Join(strangers, ", "))
	}
	return nil
}

func (t *turn) awaitBoots(ctx context.Context, a waitStep) modules.Outcome {
	before := t.run.baselineOf(ctx, t.state)
	hosts := slices.Sorted(maps.Keys(before))
	t.emit(result.Event{Kind: result.Waiting, Step: t.stepPath, Text: fmt.Sprintf("a new boot of %d of the hosts", len(hosts))})
	ctx, cancel := t.interruptible(ctx)
	defer cancel()
	started := time.Now()
	var mu sync.Mutex
	var seen, missed []string
	t.job.onEach(hosts, func(v *visit) {
		// A host whose turn comes late, in a large fleet, still gets one fair try.
		timeout := max(time.Until(started.Add(a.Timeout)), min(a.Timeout, 10*time.Second))
		boot, err := v.ssh.AwaitBoot(ctx, sshexec.BootWait{From: cmp.Or(before[v.node.ID()], noBoot), Timeout: timeout})
		mu.Lock()
		defer mu.Unlock()
		if err != nil {
			missed = append(missed, fmt.Sprintf("%s: %v", v.node.ID(), err))
			return
		}
		v.node.changes.Add(1)
		v.sawBoot(boot)
		seen = append(seen, v.node.ID())
	})
	outcome := modules.Outcome{Comment: fmt.Sprintf("All events seen in %.1f seconds.", time.Since(started).Seconds())}
	if slices.Sort(seen); len(seen) > 0 {
		outcome.Changes = value.MapOf("minions_seen", value.Strings(seen))
	}
	if slices.Sort(missed); len(missed) > 0 {
		cause := cmp.Or(context.Cause(ctx), errors.New("Timeout value reached."))
		outcome.Failed, outcome.Comment = true, cause.Error()+"\n"+strings.Join(missed, "\n")
	}
	return outcome
}

// markBaselines reads hosts' boots before a step that a wait will be measured from.
func (r *stateRun) markBaselines(ctx context.Context, call requisite.Call) {
	if !r.node.isController || r.view.test || call.Mode != requisite.Apply {
		return
	}
	if r.watchers == nil {
		r.findWatchers()
	}
	for _, wait := range r.watchers[call.State] {
		r.baselineOf(ctx, wait)
	}
}

func (r *stateRun) findWatchers() {
	r.watchers, r.boots = map[int][]int{}, map[int]baseline{}
	for position, state := range r.lookAhead.order {
		if !r.isWait(state) {
			continue
		}
		marks := slices.DeleteFunc(r.Needs(state), r.isWait)
		// Waits in a row are all for the step ahead of the first.
		for ahead := position - 1; len(marks) == 0 && ahead >= 0; ahead-- {
			if step := r.lookAhead.order[ahead]; !r.isWait(step) {
				marks = []int{step}
			}
		}
		for _, step := range marks {
			r.watchers[step] = append(r.watchers[step], state)
		}
	}
}

func (r *stateRun) isWait(state int) bool {
	return r.States[state].Module == "salt" && r.States[state].Function == "wait_for_event"
}

// baselineOf returns a wait's baseline, and reads it if this is the first time that it is needed.
func (r *stateRun) baselineOf(ctx context.Context, wait int) baseline {
	if known, found := r.boots[wait]; found {
		return known
	}
	key := "baseline/" + strconv.Itoa(wait)
	boots, saved := replay.Last[baseline](r.tape, key)
	var listed hostList
	if !saved && listed.DecodeArg(get(r.States[wait].Args, "id_list"), value.Origin{}) == nil && r.job.checkKnown(listed.names) == nil {
		boots = r.job.readBoots(ctx, listed.names)
		r.tape.Note(key, boots)
		_ = r.job.flush(r.tape) // a failure stops the job
	}
	r.boots[wait] = boots
	return boots
}

func (j *job) readBoots(ctx context.Context, hosts []string) baseline {
	if j.limit != nil {
		hosts = j.narrow(ctx, selection{hosts: hosts}, j.limit).hosts
	}
	var mu sync.Mutex
	boots := baseline{}
	j.onEach(hosts, func(v *visit) {
		var boot sshexec.Boot
		err := v.send(ctx, func() (err error) {
			boot, err = v.ssh.Boot(ctx)
			return err
		})
		mu.Lock()
		defer mu.Unlock()
		if err == nil || !j.options.SkipUnreachable {
			boots[v.node.ID()] = boot
		}
	})
	return boots
}
