package grains

import (
	"cmp"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
)

func addHardware(g *value.Map, s sections) {
	cpus, fields := 0, map[string]string{}
	for line := range strings.Lines(s["hardware"] + "\n" + s["cpu-flags"]) {
		name, text, _ := strings.Cut(line, ":")
		name = strings.TrimSpace(name)
		fields[name] = strings.TrimSpace(text)
		if strings.HasPrefix(name, "processor") {
			cpus++
		}
	}
	mebibytes := func(name string) int { return number(strings.TrimSuffix(fields[name], " kB")) / 1024 }
	g.Set("num_cpus", cpus)
	g.Set("cpu_model", cmp.Or(fields["model name"], "Unknown"))
	g.Set("cpu_flags", value.Strings(strings.Fields(cmp.Or(fields["flags"], fields["Features"]))))
	g.Set("mem_total", mebibytes("MemTotal"))
	g.Set("swap_total", mebibytes("SwapTotal"))
	for _, names := range [][2]string{
		{"machine_id", "machine-id"}, {"manufacturer", "sys_vendor"}, {"productname", "product_name"},
		{"serialnumber", "product_serial"}, {"uuid", "product_uuid"}, {"biosversion", "bios_version"},
		{"biosvendor", "bios_vendor"}, {"biosreleasedate", "bios_date"}, {"boardname", "board_name"},
	} {
		if text := s[names[1]]; text != "" {
			g.Set(names[0], text)
		}
	}
}

// virtualNames holds Salt's virtual and virtual_subtype, where they differ from
// what systemd-detect-virt prints.
var virtualNames = map[string][2]string{
	"none": {"physical"}, "vmware": {"VMware"}, "microsoft": {"VirtualPC"}, "oracle": {"VirtualBox"},
	"google": {"gce"}, "parallels": {"Parallels"}, "amazon": {"Nitro", "Amazon EC2"},
	"docker": {"container", "Docker"}, "podman": {"container", "Podman"},
	"lxc": {"container", "LXC"}, "lxc-libvirt": {"container", "LXC"},
}

// firmwareSigns tells the hypervisor from the firmware's vendor and product.
var firmwareSigns = [][2]string{
	{"VirtualBox", "oracle"}, {"VMware", "vmware"}, {"KVM", "kvm"}, {"QEMU", "kvm"}, {"Xen", "xen"},
	{"Amazon EC2", "amazon"}, {"Google", "google"}, {"Parallels", "parallels"}, {"Virtual Machine", "microsoft"},
}

func addVirtual(g *value.Map, s sections) {
	kind := s["virtual"]
	for _, sign := range firmwareSigns {
		if kind == "" && strings.Contains(s["sys_vendor"]+" "+s["product_name"], sign[0]) {
			kind = sign[1]
		}
	}
	names := virtualNames[cmp.Or(kind, "none")]
	g.Set("virtual", cmp.Or(names[0], kind))
	if names[1] != "" {
		g.Set("virtual_subtype", names[1])
	}
}
