package rollout

import (
	"math"
	"time"
)

// NoLimit as MaxFail lets a rollout go on whatever fails.
const NoLimit = math.MaxInt

// Window is a policy worked out for one rollout.
type Window struct {
	// Sizes bounds the hosts that are busy or down. Each size but the last is a
	// wave of canaries, which must all succeed. Empty means no bound.
	Sizes []int
	Holds []Hold
	// Parallel bounds the hosts that are worked on at once, whatever Sizes says.
	Parallel int
	// MaxFail is how many hosts may fail before no new one starts.
	MaxFail int
	// Wait keeps a freed slot empty for a time.
	Wait   time.Duration
	Groups []Group
	// Deadline, if set, lets no host start that would end after it.
	Deadline time.Time

	// The rest is what is known before the rollout begins.

	// Failed and Succeeded count hosts that have their outcome already.
	Failed, Succeeded int
	// FailedEarlier counts hosts that an earlier run started, and whose failure stands.
	FailedEarlier int
	// InFlight is how many of the first hosts were left in mid-work by an earlier
	// run. They are down already, so nothing but Parallel holds them back.
	InFlight int
	// Longest is the time that the slowest host has taken.
	Longest time.Duration
	// Stop, if set, is why no host may start, whatever MaxFail allows.
	Stop string
	// Unfit says of the hosts that have failed or are skipped why they count toward their groups' limits.
	Unfit map[string]string
}

// Outcome is what the window needs to know of a host's work.
type Outcome struct {
	// Failed counts toward MaxFail.
	Failed bool
	// Down is set for a host that never came back. It keeps its slot.
	Down bool
	// Unfit says, if the host did not succeed, why it counts toward its groups' limits.
	Unfit string
	// Stop, if set, is why no further host may start.
	Stop string
}

// canaries returns how many hosts the waves before the last have.
func (w *Window) canaries() int {
	total := 0
	for _, size := range w.Sizes[:max(len(w.Sizes)-1, 0)] {
		total += size
	}
	return total
}

// waveOf returns the wave of the host that has so many before it, and whether it is that wave's first.
func (w *Window) waveOf(before int) (wave int, isFirst bool) {
	for wave < len(w.Sizes)-1 && before >= w.Sizes[wave] {
		before -= w.Sizes[wave]
		wave++
	}
	return wave, before == 0
}
