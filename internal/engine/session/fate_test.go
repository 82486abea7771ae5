package session

import (
	"errors"
	"testing"

	"github.com/sshplan/sshplan/internal/engine/record"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/sshexec"
)

func TestVerdicts(t *testing.T) {
	var (
		away    = &sshexec.UnreachableError{Err: errors.New("no route")}
		busy    = &sshexec.LeaseError{Owner: "ann", Job: "1"}
		unknown = &UnknownError{"it crashed"}
		paused  = &PausedError{errors.New("the balancer is away")}
	)
	for name, c := range map[string]struct {
		fate      Fate
		succeeded bool
		status    result.Status
		ending    record.Ending
		keepsSlot bool
	}{
		"success":                      {Fate{Reached: true}, true, "", record.EndedSucceeded, false},
		"failure":                      {Fate{Reached: true}, false, "", record.EndedFailed, false},
		"still in the old boot":        {Fate{Reached: true, Down: true}, false, "", record.EndedFailed, true},
		"never reached":                {Fate{Lost: away}, false, result.Unreachable, record.EndedUnreached, false},
		"away in mid-work":             {Fate{Reached: true, Lost: away}, false, result.Unreachable, record.NotEnded, true},
		"away, whatever the function":  {Fate{Reached: true, Lost: away}, true, result.Unreachable, record.NotEnded, true},
		"still away at a resume":       {Fate{Resumed: true, Lost: away}, false, result.Unreachable, record.NotEnded, true},
		"away under a command":         {Fate{Acted: true, Lost: away, Unknown: unknown}, false, result.Unknown, record.NotEnded, true},
		"crashed under a command":      {Fate{Reached: true, Unknown: unknown}, true, result.Unknown, record.EndedUnknown, false},
		"held by another job":          {Fate{Lost: busy}, false, result.Failed, record.EndedUnreached, false},
		"held at a resume":             {Fate{Resumed: true, Lost: busy}, false, result.Unknown, record.NotEnded, true},
		"held, for a nested step":      {Fate{Nested: true, Lost: busy}, false, result.Paused, record.EndedUnreached, false},
		"its nested step cannot go on": {Fate{Reached: true, Lost: paused}, false, result.Paused, record.NotEnded, true},
		"off its record":               {Fate{Resumed: true, Lost: &record.DepartureError{}}, true, result.Unknown, record.EndedDeparted, true},
		"its pillar broke meanwhile":   {Fate{Resumed: true, Lost: &NotResumedError{away}}, false, result.Unknown, record.EndedDeparted, true},
	} {
		v := c.fate.Verdict(c.succeeded)
		if v.Status != c.status || v.Ending != c.ending || v.KeepsSlot != c.keepsSlot || (v.Status != "") != (v.Cause != "") {
			t.Errorf("%s: %+v", name, v)
		}
		if ret := v.Apply(result.FromValue("web1", "test.ping", true, 0)); c.status != "" && (ret.Status != c.status || ret.Retcode == 0) {
			t.Errorf("%s: the return is %+v", name, ret)
		}
	}
}
