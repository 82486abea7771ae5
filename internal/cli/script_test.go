package cli

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/sshplan/sshplan/testenv"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"plan": func() {
		os.Exit(Main(context.Background(), Process{Args: os.Args[1:], Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}))
	}})
}

func TestScripts(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("embedded hosts need a POSIX sh")
	}
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Setup: func(env *testscript.Env) error {
			env.Setenv("PLAN_STATE_DIR", env.WorkDir+"/.state")
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			env.Values["fleet"] = new(testenv.Fleet)
			env.Values["t"] = env.T()
			return nil
		},
		Condition: func(name string) (bool, error) {
			if name != "root" {
				return false, errors.New("unknown condition " + name)
			}
			return os.Geteuid() == 0, nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"fleet": startFleet, "host": operateHost, "status": expectStatus, "json": expectJSON, "capture": capture, "keys": makeKeys,
		},
	})
}

// fleet NAME... starts embedded hosts, with the grain role, and makes them the default inventory.
func startFleet(ts *testscript.TestScript, _ bool, names []string) {
	grains := map[string]map[string]string{}
	for _, name := range names {
		grains[name] = map[string]string{"role": name[:len(name)-1]}
	}
	fleet, err := testenv.Start(context.Background(), testenv.EmbeddedHosts, testenv.Options{Names: names, Grains: grains})
	ts.Check(err)
	ts.Defer(func() { ts.Check(fleet.Close()) })
	ts.Value("fleet").(*testenv.Fleet).Hosts = fleet.Hosts
	ts.Check(os.WriteFile(ts.MkAbs("inventory.yaml"), []byte(ts.ReadFile(fleet.Roster)), 0o600))
	ts.Setenv("HOME", fleet.Home)
	ts.Setenv("KEY", fleet.KeyFile)
	for _, host := range fleet.Hosts {
		ts.Setenv("PORT_"+host.Name, strconv.Itoa(host.Port))
	}
}

// host NAME off|on|SCRIPT acts beside plan. A script must succeed.
func operateHost(ts *testscript.TestScript, _ bool, args []string) {
	for _, host := range ts.Value("fleet").(*testenv.Fleet).Hosts {
		switch {
		case host.Name != args[0]:
			continue
		case args[1] == "off":
			host.PowerOff()
		case args[1] == "on":
			host.PowerOn()
		default:
			_, err := host.Sh(args[1])
			ts.Check(err)
		}
		return
	}
	ts.Fatalf("there is no host %s", args[0])
}

// status N COMMAND... runs a command that must exit with N.
func expectStatus(ts *testscript.TestScript, _ bool, args []string) {
	err := ts.Exec(args[1], args[2:]...)
	if exit, exited := errors.AsType[*exec.ExitError](err); !exited || strconv.Itoa(exit.ExitCode()) != args[0] {
		ts.Fatalf("want exit status %s, got %v", args[0], err)
	}
}

// json [KEY... VALUE] wants stdout to be one document, with that JSON value below those keys.
func expectJSON(ts *testscript.TestScript, _ bool, args []string) {
	var data any
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &data))
	if len(args) == 0 {
		return
	}
	for _, key := range args[:len(args)-1] {
		object, _ := data.(map[string]any)
		data = object[key]
	}
	if got, _ := json.Marshal(data); string(got) != args[len(args)-1] {
		ts.Fatalf("the value is %s", got)
	}
}

// capture NAME PATTERN sets a variable to the pattern's match in stderr.
func capture(ts *testscript.TestScript, _ bool, args []string) {
	match := regexp.MustCompile(args[1]).FindString(ts.ReadFile("stderr"))
	if match == "" {
		ts.Fatalf("stderr has no %s", args[1])
	}
	ts.Setenv(args[0], match)
}

// keys makes a key for gpg in $GNUPGHOME, which is also $KEYS, and one for sops, whose recipient is $AGE.
func makeKeys(ts *testscript.TestScript, _ bool, _ []string) {
	for _, program := range []string{"gpg", "sops", "age-keygen"} {
		_, err := exec.LookPath(program)
		if err != nil && os.Getenv("PLAN_TEST_REQUIRE_SOPS") != "1" {
			ts.Value("t").(testscript.T).Skip(err)
		}
		ts.Check(err)
	}
	// The agent's socket is in this folder, and the path of a socket must be short.
	home, err := os.MkdirTemp("", "gpg")
	ts.Check(err)
	ts.Defer(func() {
		ts.Check(errors.Join(exec.Command("gpgconf", "--homedir", home, "--kill", "all").Run(), os.RemoveAll(home)))
	})
	ts.Setenv("GNUPGHOME", home)
	ts.Setenv("KEYS", home)
	ts.Check(ts.Exec("gpg", "--batch", "--passphrase", "", "--quick-generate-key", "ops@example.invalid", "future-default", "default", "never"))
	ts.Check(ts.Exec("age-keygen", "-o", "age.key"))
	ts.Check(ts.Exec("age-keygen", "-y", "age.key"))
	ts.Setenv("AGE", strings.TrimSpace(ts.ReadFile("stdout")))
	ts.Setenv("SOPS_AGE_KEY_FILE", ts.MkAbs("age.key"))
}
