package project

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"unicode"

	"github.com/sshplan/sshplan/internal/engine/rollout"
	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/internal/value"
)

// maxReason bounds --reason, in bytes. It goes into each host's lock and system log.
const maxReason = 500

// FlagError is a flag whose value cannot be used.
type FlagError struct {
	Flag string
	Err  error
}

func (e *FlagError) Error() string { return "--" + e.Flag + ": " + e.Err.Error() }

// Policy reads the flags that shape a rollout. Each of its errors is a [*FlagError].
func (o Options) Policy() (rollout.Policy, error) {
	p := rollout.Policy{VersionsOf: o.VersionsOf, Queue: o.Queue}
	var faults []error
	read := func(flag, text string, parse func() error) {
		if text == "" {
			return
		}
		if err := parse(); err != nil {
			faults = append(faults, &FlagError{flag, err})
		}
	}
	read("batch", o.Batch, func() (err error) { p.Batch, err = rollout.ParseBatch(o.Batch); return err })
	read("until", o.Until, func() (err error) { p.Until, err = rollout.ParseUntil(o.Until); return err })
	read("versions-of", o.VersionsOf, func() error { return rollout.CheckVersionsOf(o.VersionsOf) })
	read("reason", o.Reason, func() error { return checkReason(o.Reason) })
	read("max-fail", o.MaxFail, func() error {
		amount, err := rollout.ParseAmount(o.MaxFail)
		p.MaxFail = &amount
		return err
	})
	read("at-most", strings.Join(o.AtMost, " "), func() (err error) { p.AtMost, err = rollout.ParseLimits(o.AtMost); return err })
	for _, hook := range o.Notify {
		read("notify", hook, func() error { return checkHook(hook) })
	}
	if o.Parallel < 0 {
		faults = append(faults, &FlagError{"parallel", errors.New("it must be at least 1")})
	}
	p.Wait, p.Gate, p.GateTimeout = ifGiven(o.BatchWait), ifGiven(o.Gate), ifGiven(o.GateTimeout)
	p.Undo = rollout.Undo{Undoable: ifGiven(o.Undoable), OnFailure: ifGiven(o.UndoOnFailure), OnLockout: ifGiven(o.UndoOnLockout)}
	return p, errors.Join(faults...)
}

func ifGiven[T comparable](v T) *T {
	var zero T
	if v == zero {
		return nil
	}
	return &v
}

func checkReason(reason string) error {
	if len(reason) > maxReason || strings.ContainsFunc(reason, unicode.IsControl) {
		return fmt.Errorf("it must be one line of at most %d bytes", maxReason)
	}
	return nil
}

// checkHook does not quote the URL, as a chat's is a password.
func checkHook(text string) error {
	if hook, err := url.Parse(text); err != nil || hook.Host == "" || (hook.Scheme != "http" && hook.Scheme != "https") {
		return errors.New("it must be a URL that starts with https:// or http://")
	}
	return nil
}

// LimitTexts returns limits as a file has them, in a map or as texts, in the form of --at-most.
func LimitTexts(v value.Value, at value.Origin) ([]string, error) {
	byGrain, err := signature.Map(v)
	if err != nil {
		return signature.Strings(v, at)
	}
	var texts []string
	for grain, amount := range byGrain.All() {
		texts = append(texts, value.Str(grain)+"="+value.Text(amount, byGrain.Origin(grain)))
	}
	return texts, nil
}
