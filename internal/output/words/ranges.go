package words

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var number = regexp.MustCompile(`[0-9]{1,18}`)

// stem is a name without one of its numbers.
type stem struct{ before, after string }

// Ranges lists distinct names as ClusterShell does, such as "db1,web[01-40,42]".
// Of a name's numbers, the one is folded in which it differs from the most others.
func Ranges(names []string) string {
	shared := map[stem]int{}
	places := make([][][]int, len(names))
	for i, name := range names {
		places[i] = number.FindAllStringIndex(name, -1)
		for _, at := range places[i] {
			shared[stem{name[:at[0]], name[at[1]:]}]++
		}
	}
	var parts []string
	numbers := map[stem][]string{}
	for i, name := range names {
		best, digits := stem{}, ""
		for _, at := range places[i] {
			if s := (stem{name[:at[0]], name[at[1]:]}); digits == "" || shared[s] > shared[best] {
				best, digits = s, name[at[0]:at[1]]
			}
		}
		if digits == "" {
			parts = append(parts, name)
		} else {
			numbers[best] = append(numbers[best], digits)
		}
	}
	for s, all := range numbers {
		if len(all) == 1 {
			parts = append(parts, s.before+all[0]+s.after)
		} else {
			parts = append(parts, s.before+"["+runs(all)+"]"+s.after)
		}
	}
	slices.Sort(parts)
	return Line(strings.Join(parts, ","))
}

// runs joins numbers that follow each other. The first of a run says how wide the others are padded.
func runs(numbers []string) string {
	slices.SortFunc(numbers, func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) })
	var parts []string
	for len(numbers) > 0 {
		first, _ := strconv.Atoi(numbers[0]) // 18 digits fit
		n := 1
		for n < len(numbers) && numbers[n] == fmt.Sprintf("%0*d", len(numbers[0]), first+n) {
			n++
		}
		if n == 1 {
			parts = append(parts, numbers[0])
		} else {
			parts = append(parts, numbers[0]+"-"+numbers[n-1])
		}
		numbers = numbers[n:]
	}
	return strings.Join(parts, ",")
}
