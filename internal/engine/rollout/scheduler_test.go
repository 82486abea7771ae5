package rollout

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// The queue must always give the host that a plain search through all of them would.
func TestTheFirstHostThatNoLimitBlocksStarts(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 1000 {
		all := names(2 + random.IntN(14))
		hosts, w := all[:len(all)-random.IntN(2)], Window{Parallel: 100, MaxFail: NoLimit}
		for _, grain := range []string{"rack", "cluster"} {
			values := map[string][]string{}
			for _, host := range all {
				values[host] = []string{fmt.Sprint(random.IntN(4)), fmt.Sprint(random.IntN(4))}[:1+random.IntN(5)/4]
			}
			limits, _ := ParseLimits([]string{grain + "=" + []string{"1", "2", "50%"}[random.IntN(3)]})
			w.Groups = append(w.Groups, limits[0].Groups(hosts, values)...)
		}
		s, out, started := NewScheduler(w, hosts), map[string]bool{}, map[string]bool{}
		var running []int
		mayStart := func(host string) bool {
			return !started[host] && !slices.ContainsFunc(w.Groups, func(g Group) bool {
				others := slices.DeleteFunc(slices.Clone(g.Members), func(m string) bool { return m == host || !out[m] })
				return slices.Contains(g.Members, host) && len(others) >= g.Limit
			})
		}
		for {
			if host := all[random.IntN(len(all))]; !started[host] && random.IntN(4) == 0 {
				out[host] = !out[host]
				s.queue.setCause(host, seenOut, map[bool]string{true: "is dead"}[out[host]])
			}
			d, want := s.Next(time.Time{}), slices.IndexFunc(hosts, mayStart)
			if (d.Action == Start) != (want >= 0) || (want >= 0 && d.Host != want) {
				t.Fatalf("got %+v, want host %d; %v are out, in %+v", d, want, out, w.Groups)
			}
			if d.Action == Start && (len(running) == 0 || random.IntN(3) > 0) {
				s.Start(d.Host, time.Time{})
				started[hosts[d.Host]], out[hosts[d.Host]], running = true, true, append(running, d.Host)
				continue
			}
			if len(running) == 0 {
				if left := s.NotStarted(); (d.Action == Finish) != (left == nil) || (left != nil && !strings.HasPrefix(s.queue.whyBlocked(left[0]), "at most")) {
					t.Fatalf("it ends with %+v, and %v left", d, left)
				}
				break
			}
			outcome := Outcome{Unfit: []string{"", "", "has failed"}[random.IntN(3)]}
			s.Done(running[0], outcome, time.Time{})
			out[hosts[running[0]]], running = outcome.Unfit != "", running[1:]
		}
	}
}

func TestRolloutsAtOnceShareTheCounts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var fleet Fleet
		var both sync.WaitGroup
		began, all := time.Now(), names(4)
		trials := [2]*trial{{}, {}}
		for i, tr := range trials {
			tr.work = func(host int) Outcome {
				tr.starts = append(tr.starts, start{at: time.Since(began)})
				time.Sleep(time.Second)
				return Outcome{Unfit: map[bool]string{true: "has failed"}[i == 1 && host == 0]}
			}
			w := Window{Parallel: 9, MaxFail: NoLimit, Groups: []Group{{Grain: "rack", Value: "a", Limit: 1, Members: all}}}
			both.Go(func() {
				time.Sleep(time.Duration(i) * 1500 * time.Millisecond)
				fleet.Run(t.Context(), w, all[2*i:2*i+2], tr)
			})
		}
		both.Wait()
		got := fmt.Sprint(len(trials[0].starts), " ", trials[1].starts[0].at, " ", trials[1].left.Blocked)
		if want := "2 2s map[1:at most 1 of rack a may be down, and h2 has failed]"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	})
}

func TestAStepOverridesTheCommandLine(t *testing.T) {
	limits := func(texts ...string) []Limit { parsed, _ := ParseLimits(texts); return parsed }
	batch := func(text string) *Batch { parsed, _ := ParseBatch(text); return parsed }
	flags := Policy{Batch: batch("1,pause,5"), AtMost: limits("rack=1", "dc=25%"), Gate: new("true")}
	for want, step := range map[string]Policy{
		"[1 5] [rack=1 dc=25%] []":                 {},
		"[1 5] [rack=1 dc=25%] [] ":                {Batch: batch("1, pause, 5"), AtMost: limits("rack=1")},
		"[2] [rack=2 db=1 dc=25%] [batch at-most]": {Batch: batch("2"), AtMost: limits("rack=2", "db=1")},
		"[1 5] [] [at-most gate]":                  {AtMost: limits(), Gate: new("")},
	} {
		merged, overridden := step.Over(flags)
		if got := fmt.Sprint(merged.Batch.Sizes(10), merged.AtMost, overridden); got != strings.TrimSpace(want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	if p := flags.ForHandler(); p.Gate != nil || p.Batch.Holds != nil || len(p.AtMost) != 2 {
		t.Errorf("a handler gets %+v", p)
	}
}

func TestTheEndOfAWindow(t *testing.T) {
	began := time.Date(2026, 3, 1, 23, 0, 0, 0, time.Local)
	now := began.Add(6 * time.Hour)
	for text, want := range map[string]string{
		"04:00": "02 04:00", "4:00": "02 04:00", "23:30": "01 23:30", "23:00": "02 23:00", "90m": "02 06:30", "1d": "03 05:00",
		"2026-03-05 01:00": "05 01:00", "90": "", "25:00": "", "-1h": "", "0s": "", "1h2d": "04 06:00", "1h2": "",
	} {
		got := ""
		if until, err := ParseUntil(text); err == nil {
			got = until.End(began, now).Format("02 15:04")
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

// BenchmarkRacks schedules 10,000 hosts in 500 racks, of which one of each may be down.
func BenchmarkRacks(b *testing.B) {
	hosts, racks, sites := names(10_000), map[string][]string{}, map[string][]string{}
	for i, host := range hosts {
		racks[host], sites[host] = []string{fmt.Sprint(i / 20)}, []string{fmt.Sprint(i / 5000)}
	}
	limits, _ := ParseLimits([]string{"rack=1", "site=1%"})
	for name, withSites := range map[string]bool{"racks": false, "racks in sites": true} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				w := Window{Sizes: []int{1, 1000}, Parallel: 256, MaxFail: NoLimit, Groups: limits[0].Groups(hosts, racks)}
				if withSites {
					w.Groups = append(w.Groups, limits[1].Groups(hosts, sites)...)
				}
				tr := &trial{work: func(int) Outcome { return Outcome{} }}
				if new(Fleet).Run(b.Context(), w, hosts, tr); tr.left.Hosts != nil {
					b.Fatal(tr.left.Reason)
				}
			}
		})
	}
}
