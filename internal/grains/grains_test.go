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
	// Each case is NAME|ID|ID_LIKE|VERSION_ID|VERSION|PRETTY_NAME and further lines of os-release, and then the grains.
	for release, want := range map[string]string{
		"Debian GNU/Linux|debian||12|12 (bookworm)||VERSION_CODENAME=bookworm":         "Debian|Debian|Debian-12|12|(12,)|12|bookworm|arm64",
		"Ubuntu|ubuntu|debian|20.04|20.04.6 LTS (Focal Fossa)||VERSION_CODENAME=focal": "Ubuntu|Debian|Ubuntu-20.04|20.04|(20, 4)|20|focal|arm64",
		"Ubuntu|ubuntu|debian|22.04|||VERSION_CODENAME=jammy":                          "Ubuntu|Debian|Ubuntu-22.04|22.04|(22, 4)|22|jammy|arm64",
		"Ubuntu|ubuntu|debian|24.04|||VERSION_CODENAME=noble":                          "Ubuntu|Debian|Ubuntu-24.04|24.04|(24, 4)|24|noble|arm64",
		"Ubuntu|ubuntu|debian|26.04|||VERSION_CODENAME=resolute":                       "Ubuntu|Debian|Ubuntu-26.04|26.04|(26, 4)|26|resolute|arm64",

		"Red Hat Enterprise Linux Server|rhel|fedora|7.9|7.9 (Maipo)|":                    "RedHat|RedHat|Red Hat Enterprise Linux Server-7|7.9|(7, 9)|7|Maipo|aarch64",
		"Red Hat Enterprise Linux|rhel|fedora|8.10|8.10 (Ootpa)|":                         "RedHat|RedHat|Red Hat Enterprise Linux-8|8.10|(8, 10)|8|Ootpa|aarch64",
		"Red Hat Enterprise Linux|rhel|fedora|9.3|9.3 (Plow)|":                            "RedHat|RedHat|Red Hat Enterprise Linux-9|9.3|(9, 3)|9|Plow|aarch64",
		"Red Hat Enterprise Linux|rhel|centos fedora|10.0|10.0 (Coughlan)|":               "RedHat|RedHat|Red Hat Enterprise Linux-10|10.0|(10, 0)|10|Coughlan|aarch64",
		"CentOS Linux|centos|rhel fedora|7|7 (Core)|CentOS Linux 7 (Core)":                "CentOS|RedHat|CentOS Linux-7|7.9.2009|(7, 9, 2009)|7|CentOS Linux 7 (Core)|aarch64",
		"CentOS Stream|centos|rhel fedora|9|9|CentOS Stream 9":                            "CentOS Stream|RedHat|CentOS Stream-9|9|(9,)|9|CentOS Stream 9|aarch64",
		"Rocky Linux|rocky|rhel centos fedora|9.4|9.4 (Blue Onyx)|":                       "Rocky|RedHat|Rocky Linux-9|9.4|(9, 4)|9|Blue Onyx|aarch64",
		"AlmaLinux|almalinux|rhel centos fedora|8.5|8.5 (Arctic Sphynx)|":                 "AlmaLinux|RedHat|AlmaLinux-8|8.5|(8, 5)|8|Arctic Sphynx|aarch64",
		"Oracle Linux Server|ol||7.6|7.6|Oracle Linux Server 7.6":                         "OEL|RedHat|Oracle Linux Server-7|7.6|(7, 6)|7|Oracle Linux Server 7.6|aarch64",
		"Amazon Linux AMI|amzn|rhel fedora|2018.03||Amazon Linux AMI 2018.03":             "Amazon|RedHat|Amazon Linux AMI-2018|2018.03|(2018, 3)|2018|Amazon Linux AMI 2018.03|aarch64",
		"Amazon Linux|amzn|centos rhel fedora|2|2|Amazon Linux 2":                         "Amazon|RedHat|Amazon Linux-2|2|(2,)|2|Amazon Linux 2|aarch64",
		"Amazon Linux|amzn|fedora|2023|2023|Amazon Linux 2023":                            "Amazon|RedHat|Amazon Linux-2023|2023|(2023,)|2023|Amazon Linux 2023|aarch64",
		`Fedora Linux|fedora||40|40 (Server Edition)|Fedora Linux 40|VERSION_CODENAME=""`: "Fedora|RedHat|Fedora Linux-40|40|(40,)|40||aarch64",

		"SLES|sles|suse|15.6|15-SP6|SUSE Linux Enterprise Server 15 SP6":                      "SUSE|Suse|SLES-15|15.6|(15, 6)|15|SUSE Linux Enterprise Server 15 SP6|aarch64",
		"openSUSE Leap|opensuse-leap|suse opensuse|15.6|15.6|openSUSE Leap 15.6":              "SUSE|Suse|Leap-15|15.6|(15, 6)|15|openSUSE Leap 15.6|aarch64",
		"openSUSE Tumbleweed|opensuse-tumbleweed|opensuse suse|20240823||openSUSE Tumbleweed": "SUSE|Suse|openSUSE Tumbleweed-20240823|20240823|(20240823,)|20240823|openSUSE Tumbleweed|aarch64",
		"Alpine Linux|alpine||3.20.1||Alpine Linux v3.20":                                     "Alpine|Alpine|Alpine Linux-3|3.20.1|(3, 20, 1)|3|Alpine Linux v3.20|aarch64",
		"Arch Linux|arch||||Arch Linux|BUILD_ID=rolling":                                      "Arch|Arch|Arch Linux-rolling|rolling|('rolling',)|None|Arch Linux|aarch64",
	} {
		lines := strings.Split(release, "|")
		for i, key := range []string{"NAME", "ID", "ID_LIKE", "VERSION_ID", "VERSION", "PRETTY_NAME"} {
			if lines[i] != "" {
				lines[i] = key + `="` + lines[i] + `"`
			}
		}
		stdout := output("", "uname", "Linux n 6.1 #1 SMP aarch64", "dpkg-arch", "arm64", "os-release", strings.Join(lines, "\n"),
			"centos-release", "CentOS Linux release 7.9.2009 (Core)")
		if got := pick(t, stdout, "os os_family osfinger osrelease osrelease_info osmajorrelease oscodename osarch"); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAnAnswerOfTheFirstReleaseStillParses(t *testing.T) {
	stdout := output("", "os-release", "NAME=\"CentOS Linux\"\nID=centos\nVERSION_ID=7")
	if got, want := pick(t, stdout, "os osrelease"), "CentOS|7"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestGatewayIsThatOfTheDefaultRoute(t *testing.T) {
	for routes, want := range map[string]string{
		"": "False", "default dev ppp0": "True", "default\n\tnexthop via 10.0.0.1 dev eth0": "10.0.0.1",
		// BusyBox may list all routes.
		"10.1.0.0/16 via 10.0.0.2 dev eth0": "False", "10.1.0.0/16 via 10.0.0.2 dev eth0\ndefault via 10.0.0.1 dev eth0": "10.0.0.1",
		"default dev ppp0\n10.1.0.0/16 via 10.0.0.2 dev eth0": "True",
	} {
		if got := pick(t, output("", "routes", routes), "ip4_gw"); got != want {
			t.Errorf("%q: got %s, want %s", routes, got, want)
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

func TestGrainsThatFormulasRead(t *testing.T) {
	stdout := output("", "uname", "Linux n 6.1 #1 SMP Tue Jan  1 1980 x86_64", "python", "/opt/my python/python3\nPython 3.13.0rc2",
		"cmdline", `ro root=UUID=ab console=ttyS0 note="a b"`, "disks", "1 sda\n0 nvme0n1", "features", "efi", "secure-boot", "   6   0   0   0   1",
		"routes6", "default via fe80::1 dev eth0", "locale", "de_DE.UTF-8@euro")
	for paths, want := range map[string]string{
		"pythonexecutable pythonversion":                          "/opt/my python/python3|[3, 13, 0, 'candidate', 2]",
		"kernelversion":                                           "#1 SMP Tue Jan  1 1980",
		"kernelparams":                                            "[['ro', None], ['root', 'UUID=ab'], ['console', 'ttyS0'], ['note', 'a b']]",
		"disks ssds efi efi-secure-boot transactional":            "['sda']|['nvme0n1']|True|True|False",
		"ip_gw ip4_gw ip6_gw":                                     "True|False|fe80::1",
		"locale_info:defaultlanguage locale_info:defaultencoding": "de_DE|UTF-8",
	} {
		if got := pick(t, stdout, paths); got != want {
			t.Errorf("%s: got %s, want %s", paths, got, want)
		}
	}
	if got, want := pick(t, output(""), "pythonexecutable pythonversion"), "/usr/bin/python3|[3, 10, 0, 'final', 0]"; got != want {
		t.Errorf("without Python: got %s, want %s", got, want)
	}
	if got, want := ServerID("web1"), 1826842219; got != want {
		t.Errorf("server_id: got %d, want %d", got, want)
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
