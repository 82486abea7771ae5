//go:build unix

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"time"

	"github.com/sshplan/sshplan/testenv"
)

const controlSocket = "control"

// A request takes the fleet down, or gives a host a fault, or only looks for the host.
type request struct {
	Down        bool
	Host, Fault string
	After       int
	RTT         time.Duration
}

type reply struct {
	Found bool
	Error string
}

func hostOf(login string) string { return login[strings.LastIndex(login, "@")+1:] }

// tell sends a request to the process that serves the folder.
func (f folder) tell(r request) (found bool, err error) {
	conn, err := net.Dial("unix", f.path(controlSocket))
	if err != nil {
		return false, fmt.Errorf("no fleet answers in %s; if none is starting, remove that folder: %w", f, err)
	}
	defer conn.Close()
	var answer reply
	if err := errors.Join(json.NewEncoder(conn).Encode(r), json.NewDecoder(conn).Decode(&answer)); err != nil {
		return false, err
	}
	if answer.Error != "" {
		return answer.Found, errors.New(answer.Error)
	}
	return answer.Found, nil
}

// tellHost finds the part of the fleet that has the host.
func (f folder) tellHost(r request) error {
	for n, part := 1, f; ; n++ {
		if found, err := part.tell(r); found || err != nil {
			return err
		}
		part = f.part(n)
		if _, err := os.Stat(string(part)); err != nil {
			return fmt.Errorf("the fleet has no host %q; %s lists its hosts", r.Host, f.path("roster.yaml"))
		}
	}
}

func (s *service) answerUntilDown(ctx context.Context) {
	defer context.AfterFunc(ctx, func() { s.control.Close() })()
	for {
		conn, err := s.control.Accept()
		if err != nil {
			return
		}
		var r request
		_ = conn.SetReadDeadline(time.Now().Add(10 * time.Second))
		_ = json.NewDecoder(conn).Decode(&r) // then it names no host
		if r.Down {
			answer(conn, true, s.stop())
			return
		}
		go func() {
			host := s.fleet.Host(r.Host)
			answer(conn, host != nil, inflict(host, r))
		}()
	}
}

func answer(conn net.Conn, found bool, err error) {
	defer conn.Close()
	r := reply{Found: found}
	if err != nil {
		r.Error = err.Error()
	}
	_ = json.NewEncoder(conn).Encode(r) // the client may have left
}

func inflict(h *testenv.Host, r request) error {
	if h == nil || r.Fault == "" {
		return nil
	}
	faults := map[string]func(){
		"cut": h.Cut, "freeze": h.Freeze, "thaw": h.Thaw, "delay": func() { h.SetDelay(r.RTT) },
		"off": h.PowerOff, "on": h.PowerOn, "crash": h.Crash, "reset": h.Reset,
	}
	if r.After > 0 {
		faults["cut"] = func() { h.CutAfter(r.After) }
	}
	fault, known := faults[r.Fault]
	if !known {
		return fmt.Errorf("unknown fault %q", r.Fault)
	}
	fault()
	return h.Err()
}
