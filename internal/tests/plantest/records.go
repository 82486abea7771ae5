package plantest

import (
	"slices"
	"strconv"
	"testing"
)

// ListLeftovers is a script that prints the files which plan has left on a host.
const ListLeftovers = `if [ -n "${PLAN_TESTENV_ROOT-}" ]; then set -- "$PLAN_TESTENV_ROOT"; else set -- /var/lib/sshplan /var/tmp /tmp /run /dev/shm /root /home /etc; fi
find "$@" \( -name '.plan-*' -o -name '.sshplan-*' \) -prune 2>/dev/null || :`

// A Span is a time, in nanoseconds, during which a host says that it was worked on.
type Span struct{ From, To int64 }

// SpanOf returns the span of times that "date +%s%N" printed.
func SpanOf(t testing.TB, times []string) Span {
	t.Helper()
	var numbers []int64
	for _, text := range times {
		number, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			t.Fatal(err)
		}
		numbers = append(numbers, number)
	}
	if len(numbers) == 0 {
		t.Fatal("the host noted no time")
	}
	return Span{slices.Min(numbers), slices.Max(numbers)}
}

// MostAtOnce returns the largest number of spans that share a moment.
func MostAtOnce(spans []Span) int {
	most := 0
	for _, one := range spans {
		sharing := 0
		for _, other := range spans {
			if other.From <= one.From && one.From <= other.To {
				sharing++
			}
		}
		most = max(most, sharing)
	}
	return most
}
