package fanout

import (
	"testing"

	"github.com/sshplan/sshplan/internal/engine/record"
	"github.com/sshplan/sshplan/internal/result"
)

func TestWhatBecomesOfAHostAtAResume(t *testing.T) {
	ended := func(ending record.Ending) record.History {
		return record.History{Begun: true, Ending: ending, EndedAt: 10}
	}
	for name, c := range map[string]struct {
		history      record.History
		announced    result.Status
		redo         record.Redo
		rerunUnknown bool
		want         next
	}{
		"nothing on record":              {announced: result.NotStarted, want: start},
		"killed before its first note":   {announced: result.Running, want: start},
		"left at work":                   {history: record.History{Begun: true}, announced: result.Running, want: takeUp},
		"left at work, events lost":      {history: record.History{Begun: true}, want: takeUp},
		"succeeded at first":             {announced: result.Succeeded, want: keep},
		"succeeded, event lost":          {history: ended(record.EndedSucceeded), announced: result.Running, want: takeUp},
		"succeeded before a rerun":       {announced: result.Succeeded, redo: record.Redo{RerunBefore: 5}, want: startOver},
		"succeeded in the rerun":         {history: ended(record.EndedSucceeded), announced: result.Succeeded, redo: record.Redo{RerunBefore: 5}, want: keep},
		"success of an earlier try":      {history: record.History{StartedOver: true}, announced: result.Succeeded, want: start},
		"failed":                         {history: ended(record.EndedFailed), announced: result.Failed, want: startOver},
		"failed, ending lost":            {history: record.History{Begun: true}, announced: result.Failed, want: takeUp},
		"failed under version 1":         {history: record.History{Begun: true, Unmarked: true}, announced: result.Failed, want: startOver},
		"failed in the attempt at hand":  {history: ended(record.EndedFailed), announced: result.Failed, redo: record.Redo{KeepFailures: true, Since: 5}, want: keep},
		"failed before the count began":  {history: ended(record.EndedFailed), announced: result.Failed, redo: record.Redo{KeepFailures: true, Since: 15}, want: startOver},
		"unknown for good":               {history: ended(record.EndedUnknown), announced: result.Unknown, redo: record.Redo{RerunBefore: 15}, want: keep},
		"unknown, to be run again":       {history: ended(record.EndedUnknown), announced: result.Unknown, rerunUnknown: true, want: startOver},
		"unknown, but can be collected":  {history: record.History{Begun: true}, announced: result.Unknown, rerunUnknown: true, want: takeUp},
		"off its record":                 {history: ended(record.EndedDeparted), announced: result.Unknown, want: takeUp},
		"off its record, to be run anew": {history: ended(record.EndedDeparted), announced: result.Unknown, rerunUnknown: true, want: startOver},
		"never answered":                 {history: ended(record.EndedUnreached), announced: result.Unreachable, want: startOver},
	} {
		if got := decide(c.history, c.announced, c.redo, c.rerunUnknown); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}
