package undo

import "slices"

// mode tells the host what to do about a thing that has changed. See undo_entry in sh/restore.sh.
type mode string

const (
	check mode = "check"
	trust mode = "trust"
	force mode = "force"
	// again is for a further entry of a thing that comes last, which is not needed if the one before it has run.
	again mode = "again"
)

// Item is an entry in its turn.
type Item struct {
	*Entry
	// Expected is what would come of it, if nothing failed.
	Expected Outcome
	mode     mode
}

// Step is the entries of one state, newest first, or those of one thing that comes last.
type Step []Item

// waitsFor returns the IDs of the entries of other steps that must be back first. Whether they are, only the host
// can tell: the outcome of their step may be unknown.
func (s Step) waitsFor() (ids []string) {
	own := map[*Entry]bool{}
	for _, item := range s {
		own[item.Entry] = true
		for _, e := range item.later {
			if !own[e] {
				ids = append(ids, e.ID)
			}
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// Steps puts a host's entries in the order in which they are undone.
//
// Each is judged as it stands before anything is put back. The host asks again in its turn, unless
// what is put back before it may have changed it: a package takes its files along, for one.
// If the entries are from an earlier process, anything may have happened since, and the host always asks again.
func Steps(entries []*Entry, forced, areOld bool) []Step {
	markOverlaid(entries)
	due := map[string]bool{}
	var steps []Step
	var stuck extent
	for _, e := range slices.Backward(entries) {
		if e.IsLast() {
			continue
		}
		item := judge(e, forced, &stuck)
		if areOld && item.mode == trust {
			item.mode = check
		}
		switch item.Expected {
		case Restored, AsBefore:
			due[e.Run] = true
		case Done, Note:
		default:
			stuck.add(e)
		}
		if n := len(steps); n > 0 && steps[n-1][0].Call == e.Call {
			steps[n-1] = append(steps[n-1], item)
		} else {
			steps = append(steps, Step{item})
		}
	}
	return append(steps, lastSteps(entries, due)...)
}

func judge(e *Entry, forced bool, stuck *extent) Item {
	item := Item{Entry: e, Expected: e.Stands, mode: check}
	if forced {
		item.mode = force
	}
	switch stands := e.Stands; {
	case stands == Done || stands == Note || stands == Busy:
	case len(stuck.overlapping(e)) > 0:
		item.Expected = Held
	case (stands == AsBefore || stands == AsBoth) && !e.isRepeated:
		item.Expected = AsBefore
	case forced || stands == AsLeft || stands == AsBoth || stands == AsBefore || (stands == Begun && !e.IsOnce()) || (stands == Changed && e.isRepeated):
		item.Expected = Restored
	}
	if !forced && e.isOverlaid && (e.Stands == AsLeft || e.Stands == AsBoth) {
		item.mode = trust
	}
	return item
}

func lastSteps(entries []*Entry, due map[string]bool) (steps []Step) {
	at := map[string]int{}
	for _, e := range entries {
		if !e.IsLast() {
			continue
		}
		item := Item{Entry: e, Expected: Idle, mode: again}
		if _, isKnown := at[e.thing()]; !isKnown {
			at[e.thing()], steps, item.mode = len(steps), append(steps, nil), trust
		}
		if e.Stands == Due || due[e.Run] {
			item.Expected = Restored
		}
		steps[at[e.thing()]] = append(steps[at[e.thing()]], item)
	}
	return steps
}

func markOverlaid(entries []*Entry) {
	var later extent
	anyLater, anyButPaths := false, false
	for _, e := range slices.Backward(entries) {
		if !e.IsOpen() || e.IsLast() {
			continue
		}
		e.isRepeated, e.later = later.things[e.thing()] != nil, later.overlapping(e)
		e.isOverlaid = anyButPaths || (anyLater && !e.IsPath()) || len(e.later) > 0
		anyLater, anyButPaths = true, anyButPaths || !e.IsPath()
		later.add(e)
	}
}

// extent has, for each of a set of things, the entry that was last added.
type extent struct {
	things map[string]*Entry
	// below holds, by folder, the things that are somewhere in it.
	below map[string][]string
}

func (x *extent) add(e *Entry) {
	if x.things == nil {
		x.things, x.below = map[string]*Entry{}, map[string][]string{}
	}
	if e.IsPath() && x.things[e.thing()] == nil {
		for folder := range above(e.Subject) {
			x.below[folder] = append(x.below[folder], e.thing())
		}
	}
	x.things[e.thing()] = e
}

// overlapping returns the entries of the same thing and, for a path, of those above and below it.
func (x *extent) overlapping(e *Entry) (entries []*Entry) {
	things := []string{e.thing()}
	if e.IsPath() {
		things = append(things, x.below[e.Subject]...)
		for folder := range above(e.Subject) {
			things = append(things, e.Kind+" "+folder)
		}
	}
	for _, thing := range things {
		if other := x.things[thing]; other != nil {
			entries = append(entries, other)
		}
	}
	return entries
}
