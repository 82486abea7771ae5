package grains

import (
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/value"
)

// output makes what Script prints from alternating section names and texts.
func output(own string, parts ...string) string {
	text := ""
	for parts = append(parts, "own", own); len(parts) > 0; parts = parts[2:] {
		text += "\n" + sectionMark + parts[0] + "\n" + parts[1]
	}
	return text
}

func pick(t *testing.T, stdout, paths string) string {
	t.Helper()
	g, err := Parse(stdout)
	if err != nil {
		t.Fatal(err)
	}
	var found []string
	for path := range strings.FieldsSeq(paths) {
		v, _ := value.Traverse(g, path, ":")
		found = append(found, value.Str(v))
	}
	return strings.Join(found, "|")
}

func TestDistributionsAreSpeltAsInSalt(t *testing.T) {
	for release, want := range map[string]string{
		`NAME="Debian GNU/Linux";ID=debian;VERSION_ID="12";VERSION_CODENAME=bookworm`:                 "Debian|Debian|Debian-12|(12,)|12|bookworm|arm64",
		`NAME="Ubuntu";ID=ubuntu;ID_LIKE=debian;VERSION_ID="24.04";VERSION_CODENAME=noble`:            "Ubuntu|Debian|Ubuntu-24.04|(24, 4)|24|noble|arm64",
		`NAME="Red Hat Enterprise Linux";ID="rhel";VERSION_ID="9.3";VERSION="9.3 (Plow)"`:             "RedHat|RedHat|Red Hat Enterprise Linux-9|(9, 3)|9|Plow|aarch64",
		`NAME="Rocky Linux";ID="rocky";ID_LIKE="rhel centos";VERSION_ID="9.4";VERSION="9.4 (Onyx)"`:   "Rocky|RedHat|Rocky Linux-9|(9, 4)|9|Onyx|aarch64",
		`NAME="AlmaLinux";ID="almalinux";ID_LIKE="rhel";VERSION_ID="8.9";VERSION="8.9 (Cat)"`:         "AlmaLinux|RedHat|AlmaLinux-8|(8, 9)|8|Cat|aarch64",
		`NAME="CentOS Stream";ID="centos";VERSION_ID="9";PRETTY_NAME="CentOS Stream 9"`:               "CentOS Stream|RedHat|CentOS Stream-9|(9,)|9|CentOS Stream 9|aarch64",
		`NAME="openSUSE Leap";ID="opensuse-leap";ID_LIKE="suse";VERSION_ID="15.6";PRETTY_NAME='Leap'`: "SUSE|Suse|Leap-15|(15, 6)|15|Leap|aarch64",
		`NAME="Alpine Linux";ID=alpine;VERSION_ID=3.20.1;PRETTY_NAME="Alpine Linux v3.20"`:            "Alpine|Alpine|Alpine Linux-3|(3, 20, 1)|3|Alpine Linux v3.20|aarch64",
		`NAME="Arch Linux";ID=arch;BUILD_ID=rolling;PRETTY_NAME="Arch Linux"`:                         "Arch|Arch|Arch Linux-rolling|('rolling',)|None|Arch Linux|aarch64",
	} {
		stdout := output("", "uname", "Linux n 6.1 #1 SMP aarch64", "dpkg-arch", "arm64", "os-release", strings.ReplaceAll(release, ";", "\n"))
		if got := pick(t, stdout, "os os_family osfinger osrelease_info osmajorrelease oscodename osarch"); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestNamesAddressesAndHardware(t *testing.T) {
	stdout := output("role: db\nvirtual: mine\n",
		"uname", "Linux web1 6.1 #1 SMP x86_64",
		"hosts", "# 10.9.9.9 old.example web1\n127.0.1.1 web1.shop.example web1\n10.0.0.8 web1-b",
		"hardware", "MemTotal:  2097152 kB\nprocessor\t: 0\nprocessor\t: 1",
		"virtual", "lxc", "routes", "default via 10.0.0.1 dev eth0",
		"interfaces", `1: lo: <LOOPBACK,UP,LOWER_UP> mtu 65536
    inet 127.0.0.1/8 scope host lo
2: eth0@if7: <BROADCAST,UP> mtu 1500
    link/ether 02:00:00:00:00:01 brd ff:ff:ff:ff:ff:ff
    inet 10.0.0.10/24 brd 10.0.0.255 scope global eth0
       valid_lft forever preferred_lft forever
    inet 10.0.0.9/24 scope global secondary eth0
    inet6 fe80::1/64 scope link`)
	for paths, want := range map[string]string{
		"fqdn host domain fqdn_ip4":                  "web1.shop.example|web1|shop.example|['127.0.1.1']",
		"num_cpus mem_total virtual_subtype":         "2|2048|LXC",
		"role virtual":                               "db|mine",
		"ipv4 ipv6 ip4_gw":                           "['10.0.0.9', '10.0.0.10', '127.0.0.1']|['fe80::1']|10.0.0.1",
		"ip4_interfaces:eth0 hwaddr_interfaces:eth0": "['10.0.0.10', '10.0.0.9']|02:00:00:00:00:01",
	} {
		if got := pick(t, stdout, paths); got != want {
			t.Errorf("%s: got %s, want %s", paths, got, want)
		}
	}
}

func TestBadAnswersAreErrors(t *testing.T) {
	for stdout, want := range map[string]string{"": "incomplete", output("a: 1\na: 2\n"): File + ":2: ", output("- a\n"): "expected a map"} {
		if _, err := Parse(stdout); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestScriptDescribesThisMachine(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the script is for Linux")
	}
	stdout, err := exec.Command("sh", "-c", Script).CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, stdout)
	}
	name, _ := os.Hostname()
	if got, want := pick(t, string(stdout), "kernel nodename uid"), "Linux|"+name+"|"+value.Str(os.Geteuid()); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
