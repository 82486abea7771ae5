package embedded

import (
	"cmp"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/testenv/internal/fixture"
)

//go:embed standins
var scripts embed.FS

// standIns names, for each script in standins/, the programs that it plays.
var standIns = map[string][]string{
	"apt-get.sh":   {"apt-get"},
	"apt-tools.sh": {"apt-cache", "apt-mark", "dpkg", "dpkg-query"},
	"facts.sh":     {"cat", "ls"},
	"identity.sh":  {"hostname", "uname"},
	"logger.sh":    {"logger"},
	"power.sh":     {"reboot", "shutdown", "poweroff", "halt"},
	"services.sh":  {"systemctl", "service"},
	"wrappers.sh":  {"sudo", "systemd-run"},
}

// refused are other programs that would change the machine. Those that it has
// are hidden behind a stand-in that fails.
var refused = strings.Fields(`apt aptitude dnf yum zypper rpm apk pacman needrestart init telinit kexec loginctl timedatectl
	hostnamectl launchctl rc-service rc-update update-rc.d invoke-rc.d chkconfig crontab su runuser doas pkexec run0`)

const osRelease = `PRETTY_NAME="Debian GNU/Linux 12 (simulated)"
NAME="Debian GNU/Linux"
VERSION_ID="12"
VERSION="12 (bookworm)"
VERSION_CODENAME=bookworm
ID=debian
`

// sharedFiles returns the stand-ins and the package repository, for the folder dir.
func sharedFiles(dir string) (map[string]string, error) {
	header := "#!/bin/sh\nSHARED=" + shell.Quote(dir) + "\n"
	for _, program := range []string{"cat", "ls"} {
		path, err := exec.LookPath(program)
		if err != nil {
			return nil, err
		}
		header += "real_" + program + "=" + shell.Quote(path) + "\n"
	}
	header += script("common.sh")
	files := repository()
	files["packages.sh"] = script("packages.sh")
	for name, programs := range standIns {
		for _, program := range programs {
			files["bin/"+program] = header + script(name)
		}
	}
	for _, program := range refused {
		if isInstalled(program) {
			files["bin/"+program] = header + `unsupported "$@"` + "\n"
		}
	}
	return files, nil
}

func script(name string) string {
	text, err := fs.ReadFile(scripts, "standins/"+name)
	if err != nil {
		panic(err) // they are compiled in
	}
	return string(text)
}

func isInstalled(program string) bool {
	for _, dir := range append(filepath.SplitList(os.Getenv("PATH")), "/usr/local/sbin", "/usr/sbin", "/sbin") {
		if _, err := os.Stat(filepath.Join(dir, program)); err == nil {
			return true
		}
	}
	return false
}

// repository is laid out as standins/packages.sh says.
func repository() map[string]string {
	files := map[string]string{}
	for _, p := range fixture.Packages() {
		files["repo/index"] += fmt.Sprintln(p.Name, p.Version, cmp.Or(p.Depends, "-"), cmp.Or(p.Provides, "-"))
		dir := "repo/" + p.Name + "_" + p.Version + "/"
		files[dir+"configure"] = p.Configure + "\n"
		for path, text := range p.Files {
			files[dir+"list"] += path + "\n"
			files[dir+"files/"+path] = text
		}
	}
	return files
}

// newDisk returns the files of a host that has never run. It leaves out those
// of its packages that nothing reads, to keep ten thousand hosts cheap.
func newDisk(demoApp bool) map[string]string {
	files := map[string]string{"home/": "", "var/log/": "", "etc/os-release": osRelease}
	for _, p := range fixture.Packages() {
		isApp := demoApp && p.Name == "demo-app"
		if p.Installed || isApp {
			files["var/packages/"+p.Name] = p.Version + " install installed\n"
		}
		if isApp {
			const unit = "lib/systemd/system/demo-app.service"
			files[unit], files["etc/enabled/demo-app"] = p.Files[unit], ""
		}
	}
	return files
}
