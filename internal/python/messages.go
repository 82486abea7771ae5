package python

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

// Op says what a request asks. A Folder's name asks to call a function of that folder.
type Op string

// The other requests.
const (
	// RunScript calls the run() of Text, with the named arguments as its globals.
	RunScript Op = "script"
	// HasFunction asks whether a function of _modules is there.
	HasFunction Op = "has"
	answerOp    Op = "answer"
)

// Request is work for Python.
type Request struct {
	Op Op
	// Name is that of the function, or of the script's file.
	Name string
	Args modules.Args
	Text string
	// Low is what Salt's __low__ has beside a state's arguments.
	Low *value.Map
}

// Setting is what a request's code finds around it.
type Setting struct {
	Options *value.Map
	Saltenv string
	// Umask is in octal, or "".
	Umask string
}

// Message is what is sent in one turn: a request, or the answer to a call back.
type Message struct{ body messageBody }

type messageBody struct {
	Op      Op           `json:"op"`
	Name    string       `json:"name,omitempty"`
	Args    result.Exact `json:"args,omitzero"`
	Kwargs  result.Exact `json:"kwargs,omitzero"`
	Text    string       `json:"text"`
	Low     result.Exact `json:"low,omitzero"`
	Options result.Exact `json:"opts,omitzero"`
	Saltenv string       `json:"saltenv,omitempty"`
	Umask   string       `json:"umask,omitempty"`

	Callback string `json:"callback,omitempty"`
	Answer

	// Code is the digest of the bundle, and Facts is left out if Python has those of that digest.
	Code        string          `json:"code"`
	Facts       json.RawMessage `json:"facts,omitempty"`
	FactsDigest string          `json:"facts_digest"`
}

// Message returns the first one of a request.
func (r Request) Message(s Setting) Message {
	body := messageBody{
		Op: r.Op, Name: r.Name, Text: r.Text, Args: result.Exact{Value: value.NewList()}, Kwargs: result.Exact{Value: value.NewMap()},
		Options: result.Exact{Value: s.Options}, Saltenv: s.Saltenv, Umask: s.Umask,
	}
	if r.Args.Positional != nil {
		body.Args.Value = r.Args.Positional
	}
	if r.Args.Named != nil {
		body.Kwargs.Value = r.Args.Named
	}
	if r.Low != nil {
		body.Low.Value = r.Low
	}
	return Message{body}
}

// IsAnswer reports whether only the process that has called back can take the message.
func (m Message) IsAnswer() bool { return m.body.Op == answerOp }

// Answer is what a call back gave. Jobs store it.
type Answer struct {
	Value json.RawMessage `json:"value,omitempty"`
	Error *string         `json:"error,omitempty"`
}

// AnswerOf returns the answer with a value, or with an error that Python is to raise.
func AnswerOf(v value.Value, err error) Answer {
	var encoded []byte
	if err == nil {
		encoded, err = result.Exact{Value: v}.MarshalJSON()
	}
	if err != nil {
		return Answer{Error: new(err.Error())}
	}
	return Answer{Value: encoded}
}

// Facts is a host's grains and pillar, as they are sent.
type Facts struct {
	encoded []byte
	digest  string
}

// FactsOf encodes them.
func FactsOf(grains, pillar *value.Map) (Facts, error) {
	encoded, err := result.Exact{Value: value.MapOf("grains", grains, "pillar", pillar)}.MarshalJSON()
	return Facts{encoded, digestOf(encoded)}, err
}

func digestOf(data []byte) string { return fmt.Sprintf("%.12x", sha256.Sum256(data)) }

// Kind says what a reply is.
type Kind string

// The kinds of reply. Jobs store them.
const (
	Returned    Kind = "returned"
	Raised      Kind = "raised"
	Unavailable Kind = "unavailable"
	CallsBack   Kind = "callback"
	// Busy says that a quick turn goes on, and must be awaited.
	Busy Kind = "busy"
	// NeedsFacts, Outdated and Absent say that the message was not taken, and may be sent again.
	NeedsFacts Kind = "needs_facts"
	Outdated   Kind = "outdated"
	Absent     Kind = "absent"
	// Lost says that the process which was at work has ended, or waits for no such answer.
	Lost Kind = "lost"
)

// Reply is what Python says at the end of a turn.
type Reply struct {
	// Turn names the turn.
	Turn string `json:"-"`
	Kind Kind   `json:"kind"`
	// Output is what was printed or logged during the turn.
	Output  string       `json:"output"`
	Value   result.Exact `json:"value"`
	Retcode int          `json:"retcode"`
	// Message is that of an error, and Broken as in an UnavailableError.
	Message string `json:"message"`
	Broken  bool   `json:"broken"`

	// A call back has a token, and names a function or state of plan's own by the folder that would hold a tree's.
	Callback string       `json:"callback"`
	Folder   Folder       `json:"folder"`
	Name     string       `json:"name"`
	Args     result.Exact `json:"args"`
	Kwargs   result.Exact `json:"kwargs"`
	// Test is what __opts__["test"] was then.
	Test bool `json:"test"`
}

// Arguments returns those of a call back.
func (r Reply) Arguments() modules.Args {
	positional, _ := r.Args.Value.(*value.List)
	named, _ := r.Kwargs.Value.(*value.Map)
	return modules.Args{Positional: positional, Named: named}
}

// Answer returns the message that answers a call back.
func (r Reply) Answer(a Answer) Message {
	return Message{messageBody{Op: answerOp, Callback: r.Callback, Answer: a}}
}

// Result reads the last reply to a request.
func (r Reply) Result() (modules.Return, error) {
	switch r.Kind {
	case Returned:
		return modules.Return{Value: r.Value.Value, Retcode: r.Retcode}, nil
	case Unavailable:
		return modules.Return{}, &UnavailableError{Message: r.Message, Broken: r.Broken}
	case Raised:
		return modules.Return{}, errors.New(r.Message)
	}
	return modules.Return{}, fmt.Errorf("Python keeps refusing the request: %s", r.Kind)
}
