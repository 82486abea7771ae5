package apache

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/client"
	"github.com/sshplan/sshplan/modules/internal/hostcmd"
	"github.com/sshplan/sshplan/modules/internal/lookup"
)

// control runs the program by Debian's and SUSE's name, or else by the usual one.
func control(words ...string) string {
	return "if command -v apache2ctl >/dev/null; then exec apache2ctl " + shell.Join(words...) + "; fi\n" + client.Command("apachectl", words...)
}

// inspect is for what Red Hat's apachectl no longer passes on to httpd.
func inspect(option string) string {
	return "if ! command -v apache2ctl >/dev/null && command -v httpd >/dev/null; then exec httpd " + option + "; fi\n" + control(option)
}

func fullVersion(lines []string) *modules.Map {
	defines := value.NewList()
	facts := modules.MapOf("compiled_with", defines)
	for _, line := range lines {
		if define, isDefine := strings.CutPrefix(line, "-D "); isDefine {
			defines.Append(define)
		} else if key, text, found := strings.Cut(line, ": "); found {
			facts.Set(strings.ReplaceAll(strings.ToLower(key), " ", "_"), strings.TrimSpace(text))
		}
	}
	return facts
}

func endingIn(lines []string, ending string) *modules.List {
	names := value.NewList()
	for _, line := range lines {
		if strings.HasSuffix(line, ending) {
			names.Append(strings.Fields(line)[0])
		}
	}
	return names
}

func virtualHosts(lines []string) modules.Value {
	addresses, hosts := modules.MapOf(), modules.MapOf()
	for _, line := range lines {
		switch words := strings.Fields(line); {
		case strings.HasSuffix(line, "is a NameVirtualHost"):
			hosts = modules.MapOf()
			addresses.Set(words[0], hosts)
		case len(words) == 4 && words[0] == "default":
			hosts.Set("default", modules.MapOf("vhost", words[2], "conf", strings.Trim(words[3], "()")))
		case len(words) == 5 && words[0] == "port":
			hosts.Set(words[3], modules.MapOf("vhost", words[3], "conf", strings.Trim(words[4], "()"), "port", words[1]))
		}
	}
	return addresses
}

type signalArgs struct {
	Signal string `salt:"signal,required" help:"One of start, stop, restart, graceful, graceful-stop, configtest, status and fullstatus."`
}

func (a signalArgs) Validate() error {
	if !slices.Contains([]string{"start", "stop", "restart", "graceful", "graceful-stop", "configtest", "status", "fullstatus"}, a.Signal) {
		return fmt.Errorf("apachectl has no command %.80q", a.Signal)
	}
	return nil
}

func registerControl(r *modules.Registry) {
	for _, f := range []struct {
		name, option, help string
		result             func(lines []string) modules.Value
	}{
		{"version", "-v", "Returns the server's version, such as Apache/2.4.65 (Debian).", func(lines []string) modules.Value {
			version, _ := fullVersion(lines).Get("server_version")
			return version
		}},
		{"fullversion", "-V", "Returns how the server was built.", func(lines []string) modules.Value { return fullVersion(lines) }},
		{"modules", "-M", "Returns the static and the shared modules that are loaded.", func(lines []string) modules.Value {
			return modules.MapOf("static", endingIn(lines, "(static)"), "shared", endingIn(lines, "(shared)"))
		}},
		{"servermods", "-l", "Returns the modules that are compiled in.", func(lines []string) modules.Value { return endingIn(lines, ".c") }},
		{"vhosts", "-S", "Returns the virtual hosts of each address that has several.", virtualHosts},
	} {
		lookup.Add(r, modules.Function[struct{}]{Name: "apache." + f.name, Help: f.help}, func(ctx context.Context, c *modules.Call, _ struct{}) (modules.Value, error) {
			text, err := client.Read(ctx, c, modules.Probe{Name: "apache." + f.name, Script: inspect(f.option)})
			return f.result(hostcmd.Lines(text)), err
		})
	}
	lookup.Add(r, modules.Function[signalArgs]{Name: "apache.signal", Help: "Runs a command of apachectl, and returns what it printed."},
		func(ctx context.Context, c *modules.Call, a signalArgs) (modules.Value, error) {
			printed, err := client.Run(ctx, c, modules.Action{Name: "apachectl", Script: "exec 2>&1\n" + control(a.Signal)}, "apachectl "+a.Signal+" failed")
			return cmp.Or(strings.TrimSpace(printed), `Command: "apachectl `+a.Signal+`" completed successfully!`), err
		})
}
