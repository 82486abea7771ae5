package record

import (
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/value"
)

const (
	waitKind = "wait"
	mineKey  = "mine/"
)

// Waited returns whether the call went on after its next wait. It waits only if no earlier process has.
func (s *Scope) Waited(wait func() (goesOn bool, err error)) (bool, error) {
	key := s.nextKey(waitKind)
	if wentOn, found := last[bool](s.tape, key); found {
		return wentOn, nil
	}
	goesOn, err := wait()
	if err == nil {
		s.tape.note(key, goesOn)
	}
	return goesOn, err
}

// SentToMine returns what a host has sent to the mine in earlier processes, by name.
func (j *Job) SentToMine(host string) *value.Map {
	saved, _ := last[result.Exact](j.tape, mineKey+host)
	if sent, found := saved.Value.(*value.Map); found {
		return sent
	}
	return value.NewMap()
}

// SaveSentToMine replaces that.
func (j *Job) SaveSentToMine(host string, sent *value.Map) {
	j.tape.save(mineKey+host, result.Exact{Value: sent})
}
