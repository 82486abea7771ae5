package rollout

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestSizes(t *testing.T) {
	for _, c := range []struct {
		text  string
		hosts int
		want  string
	}{
		{"10%", 3, "[1]"}, {"50%", 3, "[1]"}, {"67%", 3, "[2]"}, {"58%", 50, "[29]"}, {"100%", 7, "[7]"}, {"0.5%", 1000, "[5]"},
		{"5", 2, "[5]"}, {" 1, 10 % ", 200, "[1 20]"}, {"010", 99, "[10]"}, {"08", 99, "[8]"},
	} {
		batch, err := ParseBatch(c.text)
		if got := fmt.Sprint(batch.Sizes(c.hosts)); err != nil || got != c.want {
			t.Errorf("%q of %d: got %s (%v), want %s", c.text, c.hosts, got, err, c.want)
		}
	}
	for _, text := range []string{"", "0", "0%", "-1", "101%", "1.5", "ten", "1,", "1e3", "0x10", "99999999999", "%", "pause", "1,pause", "1,30m", "1,0s,2", "1,soon,2"} {
		if _, err := ParseBatch(text); err == nil {
			t.Errorf("%q was taken for a batch", text)
		}
	}
}

func FuzzParseBatch(f *testing.F) {
	f.Add("1,pause,10%,30m,50%", uint16(200))
	f.Add("0.000001%", uint16(0))
	f.Fuzz(func(t *testing.T, text string, hosts uint16) {
		batch, err := ParseBatch(text)
		if sizes := batch.Sizes(int(hosts)); err == nil && (len(sizes)+len(batch.Holds) != strings.Count(text, ",")+1 || slices.Min(sizes) < 1) {
			t.Errorf("%q of %d gives %v", text, hosts, sizes)
		}
	})
}

// trial runs a window on a fake clock, and notes what each host found when it started.
type trial struct {
	mu                 sync.Mutex
	busy, down, failed int
	starts             []start
	left               Left
	holds              []int
	work               func(host int) Outcome
	stop               context.CancelCauseFunc
}

func (tr *trial) Work(host, _ int) Outcome  { return tr.work(host) }
func (*trial) Gate(int) time.Duration       { return 0 }
func (*trial) Survey(int) map[string]string { return nil }
func (tr *trial) Late(time.Duration)        { tr.stop(errors.New("late")) }
func (tr *trial) LeaveOut(left Left)        { tr.left = left }

func (tr *trial) Hold(hold int, _ func(time.Time) bool) {
	tr.holds = append(tr.holds, hold)
	time.Sleep(10 * time.Second)
}

func names(count int) []string {
	hosts := make([]string, count)
	for i := range hosts {
		hosts[i] = fmt.Sprint("h", i)
	}
	return hosts
}

type start struct {
	host, busy, down, failed int
	at                       time.Duration
}

func try(ctx context.Context, w Window, outcomes []Outcome, length func(host int) time.Duration) *trial {
	tr, began := &trial{}, time.Now()
	ctx, tr.stop = context.WithCancelCause(ctx)
	tr.work = func(host int) Outcome {
		tr.mu.Lock()
		tr.starts = append(tr.starts, start{host, tr.busy, tr.down, tr.failed, time.Since(began)})
		tr.busy++
		tr.mu.Unlock()
		time.Sleep(length(host))
		tr.mu.Lock()
		defer tr.mu.Unlock()
		tr.busy--
		if outcomes[host].Down {
			tr.down++
		}
		if outcomes[host].Failed {
			tr.failed++
		}
		return outcomes[host]
	}
	new(Fleet).Run(ctx, w, names(len(outcomes)), tr)
	slices.SortFunc(tr.starts, func(a, b start) int { return a.host - b.host })
	return tr
}

func TestTheWindowKeepsItsBounds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		random := rand.New(rand.NewPCG(1, 2))
		for range 2000 {
			size, canaries := 1+random.IntN(5), random.IntN(3)
			w := Window{Sizes: []int{size}, Parallel: 1 + random.IntN(6), MaxFail: []int{0, 1, 3, NoLimit}[random.IntN(4)]}
			if canaries > 0 {
				w.Sizes = []int{canaries, size}
			}
			outcomes, lengths := make([]Outcome, random.IntN(15)), map[int]time.Duration{}
			for i := range outcomes {
				roll := random.IntN(10)
				outcomes[i], lengths[i] = Outcome{Failed: roll < 2, Down: roll == 0}, time.Duration(1+random.IntN(1e9))
			}
			tr := try(t.Context(), w, outcomes, func(host int) time.Duration { return lengths[host] })
			canaryFailed := slices.ContainsFunc(outcomes[:min(canaries, len(tr.starts))], func(o Outcome) bool { return o.Failed })
			broken := tr.busy != 0 || len(tr.starts)+len(tr.left.Hosts) != len(outcomes)
			for i, s := range tr.starts {
				broken = broken || s.host != i || s.busy >= w.Parallel || s.failed > w.MaxFail || (i > 0 && s.at < tr.starts[i-1].at)
				if i >= canaries {
					broken = broken || s.busy+s.down >= size || canaryFailed || (i == canaries && s.busy > 0 && canaries > 0 && tr.starts[i-1].at == s.at)
				}
			}
			hadReason := tr.failed > w.MaxFail || tr.down >= size || canaryFailed
			if broken || (len(tr.left.Hosts) > 0 && (!hadReason || tr.left.Reason == "")) {
				t.Fatalf("%+v with %v: started %+v, then %+v", w, outcomes, tr.starts, tr.left)
			}
		}
	})
}

func TestWhenHostsStart(t *testing.T) {
	for name, c := range map[string]struct {
		window Window
		want   string
	}{
		"the window slides":              {Window{Sizes: []int{2}}, "[0s 0s 1s 2s]"},
		"a freed slot waits":             {Window{Sizes: []int{2}, Wait: 10 * time.Second}, "[0s 0s 11s 15s]"},
		"a canary goes alone":            {Window{Sizes: []int{1, 3}}, "[0s 5s 5s 5s]"},
		"a canary is not needed twice":   {Window{Sizes: []int{1, 2}, Succeeded: 1}, "[0s 0s 1s 2s]"},
		"hosts in flight go at once":     {Window{Sizes: []int{1}, InFlight: 2}, "[0s 0s 5s 6s]"},
		"holds come between waves":       {Window{Sizes: []int{1, 3}, Holds: []Hold{{Wave: 1}, {Wave: 1}}}, "[0s 25s 25s 25s]"},
		"a resume comes to the hold":     {Window{Sizes: []int{1, 1, 3}, Holds: []Hold{{Wave: 1}}, Succeeded: 2}, "[10s 10s 10s 11s]"},
		"a blocked host is passed over":  {Window{Sizes: []int{2}, Groups: []Group{{Limit: 1, Members: []string{"h0", "h1"}}}}, "[0s 5s 0s 1s]"},
		"the slowest host sets the pace": {Window{Sizes: []int{1}, Deadline: time.Date(2000, 1, 1, 0, 0, 10, 5e8, time.UTC)}, "[0s 5s]"},
		"an interrupt starts no more":    {Window{Sizes: []int{1}, Wait: time.Minute}, "[0s]"},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeoutCause(t.Context(), 30*time.Second, errors.New("interrupted"))
			defer cancel()
			c.window.Parallel = 10
			lengths := []time.Duration{5 * time.Second, time.Second, time.Second, time.Second}
			var times []time.Duration
			for _, s := range try(ctx, c.window, make([]Outcome, 4), func(host int) time.Duration { return lengths[host] }).starts {
				times = append(times, s.at)
			}
			if fmt.Sprint(times) != c.want {
				t.Errorf("%s: got %v, want %s", name, times, c.want)
			}
		})
	}
}
