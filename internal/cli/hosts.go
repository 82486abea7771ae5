package cli

import (
	"cmp"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/sshplan/sshplan/internal/engine"
	"github.com/sshplan/sshplan/internal/output"
	"github.com/sshplan/sshplan/internal/output/words"
	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/secret/mask"
	"github.com/sshplan/sshplan/internal/value"
)

type hostsCommand struct {
	Target string `arg:"" optional:"" default:"*" complete:"hosts" help:"The hosts. Default: all."`
	Limit  string `placeholder:"TARGET" project:"" complete:"hosts" help:"Only hosts that match this too."`
}

func (*hostsCommand) Help() string {
	return `It connects only if the target needs grains that the inventory does not have.

Examples:

    plan hosts
    plan hosts 'G@role:db or N@canaries' --out json`
}

func (c *hostsCommand) Run(s *session) error {
	if err := s.outputOptions().Validate(); err != nil {
		return err
	}
	ctx, cancel := s.untilInterrupt()
	defer cancel()
	e, progress := s.newEngine()
	hosts, err := e.Hosts(ctx, c.Target, s.options(jobFlags{rolloutFlags: rolloutFlags{Limit: c.Limit}}))
	progress.Close()
	if err != nil {
		return err
	}
	if s.Out != "" {
		err = output.PrintValue(s.Stdout, describeHosts(hosts), s.outputOptions())
	} else if len(hosts) > 0 {
		err = printHostTable(s.Stdout, hosts)
	}
	if err == nil && len(hosts) == 0 {
		complain(s.Stderr, fmt.Errorf("no host matches '%s'; 'plan hosts' lists them all", c.Target))
		return exitStatus(result.ExitNoMatch)
	}
	return err
}

func describeHosts(hosts []engine.HostInfo) *value.Map {
	all := value.NewMap()
	for _, h := range hosts {
		described := value.MapOf(
			"host", h.Route.Host, "port", h.Route.Port, "user", h.Route.User, "sudo", h.Endpoint.Sudo,
			"via", value.Strings(h.Route.Via), "identity_files", value.Strings(h.Route.IdentityFiles),
			"groups", value.Strings(h.Groups), "grains", h.Grains,
		)
		if h.Endpoint.Become != "" {
			described.Set("become", h.Endpoint.Become)
		}
		if h.Problem != nil {
			described.Set("unreachable", h.Problem.Error())
		}
		all.Set(h.ID(), maskedValues(described, h.Secrets))
	}
	return all
}

// maskedValues leaves the keys, which are not encrypted, or say nothing without their values.
func maskedValues(v value.Value, secrets *mask.Masker) value.Value {
	switch v := v.(type) {
	case nil, bool:
	case *value.Map:
		masked := value.NewMap()
		for key, item := range v.All() {
			masked.Set(key, maskedValues(item, secrets))
		}
		return masked
	case *value.List:
		masked := value.NewList()
		for _, item := range v.Items {
			masked.Append(maskedValues(item, secrets))
		}
		return masked
	default:
		if masked := secrets.Apply(value.Str(v)); masked != value.Str(v) {
			return masked
		}
	}
	return v
}

func printHostTable(w io.Writer, hosts []engine.HostInfo) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, h := range hosts {
		var notes []string
		if h.Endpoint.Sudo {
			notes = append(notes, cmp.Or(h.Endpoint.Become, "sudo"))
		}
		if len(h.Route.Via) > 0 {
			notes = append(notes, "via "+strings.Join(h.Route.Via, ", "))
		}
		if len(h.Groups) > 0 {
			notes = append(notes, "in "+strings.Join(h.Groups, ", "))
		}
		if h.Problem != nil {
			notes = append(notes, "unreachable: "+h.Problem.Error())
		}
		hide := h.Secrets.Apply
		cells := []string{words.Line(h.ID()), words.Line(hide(h.Route.User) + "@" + net.JoinHostPort(hide(h.Route.Host), hide(strconv.Itoa(h.Route.Port))))}
		if len(notes) > 0 {
			cells = append(cells, words.Line(hide(strings.Join(notes, "; "))))
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	return table.Flush()
}
