package system

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

const day = 24 * time.Hour

// shutdownTime is a time as shutdown(8) takes it. The zero value is now.
type shutdownTime struct {
	minutes int    // from now
	clock   string // or "hh:mm"
}

// DecodeArg reads the spelling, as YAML makes a number of an unquoted 23:30.
func (m *shutdownTime) DecodeArg(v value.Value, at value.Origin) error {
	text := value.Text(v, at)
	if text == "now" || text == "" || v == false {
		return nil
	}
	if clock, err := time.Parse("15:04", text); err == nil {
		m.clock = clock.Format("15:04")
		return nil
	}
	minutes, err := strconv.ParseUint(strings.TrimPrefix(text, "+"), 10, 20)
	if err != nil {
		return fmt.Errorf("expected whole minutes, 'hh:mm' or 'now', not %s", value.Repr(v))
	}
	m.minutes = int(minutes)
	return nil
}

func (m shutdownTime) isNow() bool { return m == shutdownTime{} }

func (m shutdownTime) String() string {
	if m.clock != "" {
		return m.clock
	}
	return "+" + strconv.Itoa(m.minutes)
}

// script returns sh that schedules a stop: by shutdown with its flags or, on a host without that, by a timer for program.
func (m shutdownTime) script(flags, program string) string {
	return fmt.Sprintf("if command -v shutdown >/dev/null; then exec shutdown %s %s; fi\n", flags, m) +
		mayStopScript.With(shell.Vars{"program": program}) + timerScript.With(shell.Vars{"when": m.String()})
}

// delay says how far away the moment is, by the host's clock.
func (m shutdownTime) delay(ctx context.Context, c *modules.Call) (time.Duration, error) {
	if m.clock == "" {
		return time.Duration(m.minutes) * time.Minute, nil
	}
	out, err := c.Look(ctx, modules.Probe{Name: "system.time", Script: "date +%H:%M:%S"})
	if err != nil {
		return 0, err
	}
	if err := out.Err(); err != nil {
		return 0, fmt.Errorf("cannot read the host's clock: %w", err)
	}
	return untilClock(strings.TrimSpace(out.Stdout), m.clock)
}

func untilClock(now, clock string) (time.Duration, error) {
	from, nowErr := time.Parse(time.TimeOnly, now)
	to, clockErr := time.Parse("15:04", clock)
	if err := errors.Join(nowErr, clockErr); err != nil {
		return 0, fmt.Errorf("cannot read the host's clock: %w", err)
	}
	return (to.Sub(from) + day) % day, nil
}
