package scenario

import (
	"fmt"
	"maps"
	"slices"
)

// Tally counts the faults that struck, by kind.
type Tally map[string]int

// Total is the number of all kinds together.
func (t Tally) Total() (sum int) {
	for _, count := range t {
		sum += count
	}
	return sum
}

func (t Tally) String() (table string) {
	for _, kind := range slices.Sorted(maps.Keys(t)) {
		table += fmt.Sprintf("%7d %s\n", t[kind], kind)
	}
	return table
}
