package docker

import (
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
)

func optionsOf(t *testing.T, arguments string) (containerOptions, error) {
	t.Helper()
	r := modules.NewRegistry()
	Register(r)
	state, _ := r.State("docker_container.running")
	named, err := value.ParseJSON([]byte(`{"name": "web", "image": "i", ` + arguments + "}"))
	if err != nil {
		t.Fatal(err)
	}
	args, err := signature.DecodeAs[*runningArgs](state, nil, named.(*modules.Map))
	return args.containerOptions, err
}

func TestSaltsFormsBecomeOptions(t *testing.T) {
	for arguments, want := range map[string]string{
		`"binds": "/a:/b:ro, /c:/d", "publish": [80, "1:2/udp"]`:                                                           "--volume=/a:/b:ro --volume=/c:/d --publish=80 --publish=1:2/udp IMAGE",
		`"binds": {"/a": {"bind": "/b", "ro": true}}, "extra_hosts": {"db": "1.2.3.4"}`:                                    "--volume=/a:/b:ro --add-host=db:1.2.3.4 IMAGE",
		`"labels": ["z", {"a": "b,c"}], "tmpfs": [{"/run": "rw,size=1m"}], "tty": true`:                                    "--label=a=b,c --label=z --tmpfs=/run:rw,size=1m --tty IMAGE",
		`"restart": false, "network_disabled": true, "env": "A=1"`:                                                         "--restart=no --network=none IMAGE",
		`"entrypoint": "sh -c", "cmd": "'echo a' b"`:                                                                       "--entrypoint=sh IMAGE -c echo a b",
		`"port_bindings": {"80": 8080, "53/udp": [{"HostIp": "::1", "HostPort": 53}, {"HostIp": "127.0.0.1"}], "9": null}`: "--publish=8080:80 --publish=[::1]:53:53/udp --publish=127.0.0.1::53/udp --publish=9 IMAGE",
		`"healthcheck": {"Test": ["CMD", "cat", "a b"], "start_period": 5000000000, "retries": 2}`:                         "--health-cmd=cat 'a b' --health-start-period=5000000000ns --health-retries=2 IMAGE",
		`"log_config": {"Type": "local", "Config": {"max-size": "1m"}}, "healthcheck": [{"test": ["NONE"]}]`:               "--no-healthcheck --log-driver=local --log-opt=max-size=1m IMAGE",
		`"entrypoint": []`: "--entrypoint= IMAGE",
	} {
		o, err := optionsOf(t, arguments)
		options, rest := o.arguments()
		if got := strings.Join(append(append(options, "IMAGE"), rest...), " "); err != nil || got != want {
			t.Errorf("%s gives %s, %v", arguments, got, err)
		}
	}
	for _, arguments := range []string{`"healthcheck": {"interval": "5s"}`, `"healthcheck": {"test": ["true"]}`, `"publish": {"80": {"ip": 1}}`,
		`"env": ["HOME"]`, `"env": {"#a": 1}`, `"env": {"a.b": "1\n2"}`, `"networks": ["-x"]`, `"networks": [{"a": [{"mac": 1}]}]`} {
		if _, err := optionsOf(t, arguments); err == nil {
			t.Errorf("%s is accepted", arguments)
		}
	}
}

// A new digest would replace every container that an earlier release made.
func TestDigestStays(t *testing.T) {
	const want = "47915983147f31d2b02487881781da94"
	for _, arguments := range []string{`"env": {"A": 1, "B": 2}, "publish": 80, "user": "app", "cmd": "a b"`, `"user": "app", "env": "B=2,A=1", "publish": ["80"], "cmd": ["a", "b"], "networks": ["n"]`} {
		if o, _ := optionsOf(t, arguments); o.digest() != want {
			t.Errorf("%s gives %s", arguments, o.digest())
		}
	}
}
