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
	"github.com/sshplan/sshplan/internal/text/textfile"
	"github.com/sshplan/sshplan/internal/value"
)

// File holds a host's own grains, which win over those that are detected.
const File = "/etc/salt/grains"

// The release of Salt whose behaviour we follow, which formulas test for.
const saltMajor, saltMinor = 3006, 0

// Script prints what Parse reads. It changes nothing and asks no name server.
// The host's own file comes last, so nothing in it can pass for a section.
const Script = `section() { printf '\n` + sectionMark + `%s\n' "$1"; }
line() { v=; [ -r "$2" ] && IFS= read -r v <"$2"; printf '\n` + sectionMark + `%s\n%s\n' "$1" "$v"; }
has() { command -v "$1" >/dev/null; }
{
set -f
u=$(uname -snrvm); section uname; printf '%s\n' "$u"; set -- $u
section hosts; grep -iwF -e "${2:-localhost}" /etc/hosts
section os-release; cat /etc/os-release || cat /usr/lib/os-release
section dpkg-arch; has dpkg && dpkg --print-architecture
section id; id
section hardware; grep -hE '^(processor|model name|MemTotal|SwapTotal)' /proc/meminfo /proc/cpuinfo
section cpu-flags; grep -m 1 -E '^(flags|Features)' /proc/cpuinfo
section init; if ls -d /run/systemd/system >/dev/null; then echo systemd; else cat /proc/1/comm; fi
section systemd; has systemctl && systemctl --version
section virtual
if [ -e /.dockerenv ]; then echo docker
elif [ -e /run/.containerenv ]; then echo podman
elif has systemd-detect-virt; then systemd-detect-virt
fi
section interfaces; ` + InterfacesScript + `
section routes; has ip && ip -4 route show default
section resolver; cat /etc/resolv.conf
line machine-id /etc/machine-id
line selinux /sys/fs/selinux/enforce
for f in sys_vendor product_name product_serial product_uuid bios_version; do line "$f" "/sys/class/dmi/id/$f"; done
section path; printf '%s\n' "$PATH"
section shell; printf '%s\n' "${SHELL:-/bin/sh}"
section own; cat ` + File + `
} 2>/dev/null
true`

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
	g := value.MapOf("saltversion", fmt.Sprintf("%d.%d", saltMajor, saltMinor), "saltversioninfo", value.NewList(saltMajor, saltMinor))
	k := parseUname(s["uname"])
	addKernel(g, k)
	addDistribution(g, s, k)
	addHardware(g, s)
	addVirtual(g, s)
	addInit(g, s)
	addLogin(g, s)
	addNames(g, s["hosts"], k.node)
	addNetwork(g, s)
	custom, err := ParseFile(own)
	for key, v := range custom.All() {
		g.SetAt(key, v, custom.KeyOrigin(key), custom.Origin(key))
	}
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
	words := strings.Fields(text)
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
}

// number returns the whole number in text, or 0.
func number(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}
