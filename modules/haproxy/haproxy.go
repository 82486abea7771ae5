// Package haproxy takes the servers of a running HAProxy out of service and back, through its socket.
package haproxy

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/client"
	"github.com/sshplan/sshplan/modules/internal/decide"
	"github.com/sshplan/sshplan/modules/internal/hostcmd"
)

//go:embed sh/*.sh
var scripts embed.FS

var (
	sendScript = shell.Load(scripts, "send")
	waitScript = shell.Load(scripts, "wait")
)

// Register adds the haproxy functions and states.
func Register(r *modules.Registry) {
	registerFunctions(r)
	registerStates(r)
}

type balancer struct {
	Socket string `salt:"socket" help:"HAProxy's stats socket, of level admin for changes. The default is where Salt, Debian or Red Hat has it."`
}

// Validate refuses what socat would read as its own syntax.
func (b balancer) Validate() error { return decide.OneLine("socket", b.Socket, `,:!"'\()[]{}`) }

func (b balancer) script(rest string) string {
	return sendScript.With(shell.Vars{"socket": b.Socket}) + rest
}

// send gives commands that answer with nothing if they succeed.
func (b balancer) send(ctx context.Context, c *modules.Call, commands ...string) error {
	line := strings.Join(commands, "; ")
	failure := "HAProxy did not take '" + line + "'"
	answer, err := client.Run(ctx, c, modules.Action{Name: "haproxy", Script: b.script("send " + shell.Quote(line)), Repeatable: true}, failure)
	if answer = strings.TrimSpace(answer); answer != "" {
		return modules.Failf("%s: %s", failure, answer)
	}
	return err
}

// show returns the table that a command prints, whose header is the line that begins with "# ".
func (b balancer) show(ctx context.Context, c *modules.Call, what string, split func(string) []string) (client.Table, error) {
	text, err := client.Read(ctx, c, modules.Probe{Name: "haproxy." + what, Script: b.script("send 'show " + what + "'")})
	if err != nil {
		return client.Table{}, err
	}
	_, rest, found := strings.Cut("\n"+text, "\n# ")
	if !found {
		return client.Table{}, fmt.Errorf("HAProxy did not answer 'show %s': %.200s", what, strings.TrimSpace(text))
	}
	var records [][]string
	for _, line := range hostcmd.Lines(rest) {
		// Only the first columns are read. Later ones may hold any text.
		const columns = 20
		records = append(records, append(split(line), make([]string, columns)...)[:columns])
	}
	return client.NewTable(records)
}

func (b balancer) statistics(ctx context.Context, c *modules.Call) (client.Table, error) {
	return b.show(ctx, c, "stat", func(line string) []string { return strings.Split(line, ",") })
}

// member is a server of a backend.
type member struct {
	Name    string `salt:"name,required" help:"The server."`
	Backend string `salt:"backend,required" help:"Its backend. Where a server's state is set, * means all that have it."`
}

// proxyName is what HAProxy allows, and leaves no way to add a second command.
var proxyName = regexp.MustCompile(`^[\w.:-]+$`)

func (m member) check() error {
	if !proxyName.MatchString(m.Name) || (m.Backend != "*" && !proxyName.MatchString(m.Backend)) {
		return fmt.Errorf("%.80q is not the name of a server in HAProxy", m.Backend+"/"+m.Name)
	}
	return nil
}

func (m member) String() string { return m.Backend + "/" + m.Name }

type memberArgs struct {
	member
	balancer
}

func (a memberArgs) Validate() error { return errors.Join(a.check(), a.balancer.Validate()) }

// The administrative states of a server.
const (
	ready = "ready"
	drain = "drain"
	maint = "maint"
)

// placement is a server in one backend, with its administrative state.
type placement struct {
	member
	state string
}

// placements returns the server in each of its backends that is meant. The status in the statistics would not do: it hides that a server which is down is draining.
func (a memberArgs) placements(ctx context.Context, c *modules.Call) ([]placement, error) {
	const forcedMaintenance, forcedDrain = 0x01, 0x08
	table, err := a.show(ctx, c, "servers state", strings.Fields)
	if err != nil {
		return nil, err
	}
	var found []placement
	for _, row := range table.Rows {
		if row["srv_name"] != a.Name || (a.Backend != "*" && row["be_name"] != a.Backend) {
			continue
		}
		flags, err := strconv.Atoi(row["srv_admin_state"])
		if err != nil {
			return nil, fmt.Errorf("Cannot read the state of %s: %w", a.member, err)
		}
		p := placement{member{a.Name, row["be_name"]}, ready}
		if flags&forcedMaintenance != 0 {
			p.state = maint
		} else if flags&forcedDrain != 0 {
			p.state = drain
		}
		found = append(found, p)
	}
	if found == nil {
		return nil, decide.NotReady(fmt.Errorf("HAProxy has no server %s", a.member))
	}
	return found, nil
}

func (b balancer) setState(ctx context.Context, c *modules.Call, servers []placement, state string) error {
	commands := make([]string, len(servers))
	for i, server := range servers {
		commands[i] = "set server " + server.String() + " state " + state
	}
	return b.send(ctx, c, commands...)
}

// await waits on the host until a column of a server's statistics has a value, and returns what it has in the end.
func (b balancer) await(ctx context.Context, c *modules.Call, m member, column, value string, limit time.Duration) (string, error) {
	script := waitScript.With(shell.Vars{"backend": m.Backend, "server": m.Name, "column": column, "value": value, "seconds": strconv.Itoa(int(limit.Seconds()))})
	return client.Run(ctx, c, modules.Action{Name: "wait", Script: b.script(script)}, "Cannot wait for "+m.String())
}
