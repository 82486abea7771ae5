// Package grains reads the facts about a host that Salt calls grains, under
// Salt's names and in its spelling, from the output of one shell script.
package grains

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/sshplan/sshplan/internal/lang/saltyaml"
	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/text/textfile"
	"github.com/sshplan/sshplan/internal/value"
)

// File holds a host's own grains, which win over those that are detected.
const File = "/etc/salt/grains"

// The release of Salt whose behaviour we follow, which formulas test for.
const saltMajor, saltMinor = 3006, 0

// Script prints what Parse reads. It is asked as the probe "grains".
var Script = interfacesFunction.String() + grainsScript.With(shell.Vars{"mark": sectionMark, "own_file": File})

const sectionMark = "=grains= "

// sections is the output of Script by section, without surrounding space.
type sections map[string]string

// Parse returns the grains in the output of Script, with those of File over them.
func Parse(stdout string) (*value.Map, error) {
	detected, own, complete := strings.Cut(stdout, "\n"+sectionMark+"own\n")
	if !complete {
		return nil, errors.New("the host's answer about its grains is incomplete")
	}
	s := sections{}
	for _, part := range strings.Split(detected, "\n"+sectionMark)[1:] {
		name, text, _ := strings.Cut(part, "\n")
		s[name] = strings.TrimSpace(text)
	}
	if reason := s["unreadable"]; reason != "" {
		return nil, fmt.Errorf("the host's own grains cannot be read: %s", reason)
	}
	g := value.MapOf("saltversion", fmt.Sprintf("%d.%d", saltMajor, saltMinor), "saltversioninfo", value.NewList(saltMajor, saltMinor))
	k := parseUname(s["uname"])
	addKernel(g, k)
	addSystem(g, s)
	addPython(g, s["python"])
	addDistribution(g, s, k)
	addHardware(g, s)
	addVirtual(g, s)
	addInit(g, s)
	addLogin(g, s)
	addNames(g, s["hosts"], k.node)
	addNetwork(g, s)
	custom, err := ParseFile(own)
	value.Update(g, custom)
	return g, err
}

// ParseFile reads the content of File.
func ParseFile(content string) (*value.Map, error) {
	text, err := textfile.Decode([]byte(content))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", File, err)
	}
	data, err := saltyaml.Load(text, saltyaml.Options{File: File})
	if err != nil {
		return nil, err
	}
	if data == nil {
		return value.NewMap(), nil
	}
	if grains, ok := data.(*value.Map); ok {
		return grains, nil
	}
	return nil, fmt.Errorf("%s: expected a map of grains, but found a %s", File, value.TypeName(data))
}

type kernel struct{ name, node, release, version, machine string }

func parseUname(text string) kernel {
	words := strings.Split(text, " ") // a version may have two spaces before the day
	if len(words) < 4 {
		return kernel{}
	}
	last := len(words) - 1
	return kernel{words[0], words[1], words[2], strings.Join(words[3:last], " "), words[last]}
}

func addKernel(g *value.Map, k kernel) {
	g.Set("kernel", k.name)
	g.Set("nodename", k.node)
	g.Set("kernelrelease", k.release)
	g.Set("kernelversion", k.version)
	g.Set("cpuarch", k.machine)
}

func addInit(g *value.Map, s sections) {
	switch init := s["init"]; init {
	case "systemd", "runit", "supervisord", "dumb-init", "tini":
		g.Set("init", init)
	case "init":
		if family, _ := g.Get("os_family"); family != "Alpine" {
			g.Set("init", "sysvinit")
			break
		}
		fallthrough
	default:
		g.Set("init", "unknown")
	}
	heading, rest, _ := strings.Cut(s["systemd"], "\n")
	if words := strings.Fields(heading); len(words) > 1 {
		features, _, _ := strings.Cut(rest, "\n")
		g.Set("systemd", value.MapOf("version", words[1], "features", features))
	}
	if mode, enabled := map[string]string{"0": "Permissive", "1": "Enforcing"}[s["selinux"]]; enabled {
		g.Set("selinux", value.MapOf("enabled", true, "enforced", mode))
	} else if family, _ := g.Get("os_family"); family == "RedHat" {
		g.Set("selinux", value.MapOf("enabled", false, "enforced", "Disabled"))
	}
}

var idForm = regexp.MustCompile(`uid=(\d+)(?:\((.*?)\))? gid=(\d+)(?:\((.*?)\))?`)

func addLogin(g *value.Map, s sections) {
	if id := idForm.FindStringSubmatch(s["id"]); id != nil {
		g.Set("uid", number(id[1]))
		g.Set("username", id[2])
		g.Set("gid", number(id[3]))
		g.Set("groupname", id[4])
	}
	g.Set("path", s["path"])
	g.Set("systempath", value.Strings(strings.Split(s["path"], ":")))
	g.Set("shell", s["shell"])
	g.Set("cwd", s["cwd"])
	g.Set("locale_info", localeInfo(s["locale"]))
}

// number returns the whole number in text, or 0.
func number(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}
