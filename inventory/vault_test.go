package inventory

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/sshexec"
)

// encrypted returns the files as ansible-vault encrypts them, under a vault ID if that is not empty.
func encrypted(t *testing.T, id string, plain files) files {
	command := exec.Command("ansible-vault", "encrypt", "--vault-id", strings.TrimPrefix(id+"@password", "@"))
	if command.Err != nil && os.Getenv("PLAN_TEST_REQUIRE_SYSTEM") != "1" {
		t.Skip("ansible-vault is not installed")
	}
	for name := range plain {
		command.Args = append(command.Args, name)
	}
	plain["password"] = "open sesame\n"
	command.Env = append(os.Environ(), "HOME="+inFolder(t, plain), "LC_ALL=C.UTF-8")
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	for name := range plain {
		data, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		plain[name] = string(data)
	}
	return plain
}

func wantSecrets(t *testing.T, inv *Inventory, want ...string) {
	t.Helper()
	var got []string
	for _, secret := range inv.Secrets() {
		got = append(got, value.Str(secret))
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Errorf("the secrets are %q, want %q", got, want)
	}
}

func wantData(t *testing.T, got *value.Map, want string) {
	t.Helper()
	if value.Repr(got) != want {
		t.Errorf("got  %s\nwant %s", value.Repr(got), want)
	}
}

func TestVault(t *testing.T) {
	t.Setenv("ANSIBLE_VAULT_PASSWORD_FILE", "")
	os.Unsetenv("ANSIBLE_VAULT_PASSWORD_FILE")
	sealed := encrypted(t, "", files{
		"vars": "vault_db: HUSH-db\npin: 0123\nvault_login: HUSH-login\n", "ini": "[web]\nweb1 key=HUSH-ini\n",
		"broken": "a: 1\nb: *HUSH\n", "port": "ansible_port: HUSH\n",
	})
	labelled := encrypted(t, "prod", files{"value": "HUSH value, 32 bytes in all: åb"})["value"]
	if !strings.HasPrefix(sealed["vars"], "$ANSIBLE_VAULT;1.1;") || !strings.HasPrefix(labelled, "$ANSIBLE_VAULT;1.2;AES256;prod") {
		t.Fatalf("these are not formats 1.1 and 1.2: %s %s", sealed["vars"], labelled)
	}
	t.Setenv("ANSIBLE_VAULT_PASSWORD_FILE", "password")
	const plain = "HUSH value, 32 bytes in all: åb"
	tagged := "!vault |\n      " + strings.ReplaceAll(labelled, "\n", "\n      ") + "\n"
	tree := func(t *testing.T, more files) {
		all := files{
			"password": " open sesame\r\n", "hosts": "[web]\nweb[1:2]\n",
			"group_vars/web/vault.yml": "\ufeff" + strings.ReplaceAll(sealed["vars"], "\n", " \r\n"),
			"group_vars/web/vars.yml":  "ansible_password: '{{ vault_login }}'\ndb: {url: 'u:{{ vault_db }}', other: '{{ x }}'}\n",
			"host_vars/web1.yml":       "tokens:\n  - " + tagged,
		}
		for name, text := range more {
			all[name] = text
		}
		inFolder(t, all)
	}

	t.Run("files and values", func(t *testing.T) {
		tree(t, nil)
		inv := load(t, "hosts")
		wantEndpoints(t, inv, sshexec.Endpoint{Name: "web1", Password: "HUSH-login"}, sshexec.Endpoint{Name: "web2", Password: "HUSH-login"})
		wantData(t, inv.Host("web1").Grains, "{'db': {'url': 'u:HUSH-db', 'other': '{{ x }}'}, 'vault_db': 'HUSH-db', 'pin': '0123', 'tokens': ['"+plain+"']}")
		if all := value.Repr(value.NewList(inv.Secrets()...)); !strings.Contains(all, "'0123'") || !strings.Contains(all, plain) || !strings.Contains(all, "HUSH-db") {
			t.Errorf("the secrets are %s", all)
		}
	})
	t.Run("an inventory, a script and a roster, with a program for the password", func(t *testing.T) {
		ciphertext, _ := json.Marshal(labelled)
		inFolder(t, files{
			"password": "#!/bin/sh\necho run >>runs; echo open sesame", "ini": "# our hosts\n" + sealed["ini"], "roster": "db1:\n  pillar:\n    a: " + tagged,
			"script": "#!/bin/sh\ncat <<'END'\n" + `{"all": ["app1"], "_meta": {"hostvars": {"app1": {"a": {"__ansible_vault": ` + string(ciphertext) + "}}}}}\nEND",
		})
		inv := load(t, "ini", "script", "roster")
		wantData(t, inv.Host("web1").Grains, "{'key': 'HUSH-ini'}")
		wantData(t, inv.Host("app1").Grains, "{'a': '"+plain+"'}")
		wantData(t, inv.Host("db1").Pillar, "{'a': '"+plain+"'}")
		wantSecrets(t, inv, plain, "HUSH-ini")
		if runs, _ := os.ReadFile("runs"); string(runs) != "run\n" {
			t.Errorf("the program's runs: %q", runs)
		}
	})
	t.Run("faults", func(t *testing.T) {
		const vault = "group_vars/web/vault.yml"
		changed, digit := []byte(sealed["vars"]), len(sealed["vars"])-2
		if changed[digit] = '2'; string(changed) == sealed["vars"] {
			changed[digit] = '1'
		}
		for _, test := range []struct{ file, text, want string }{
			{"password", "wrong", vault + ": cannot decrypt this Ansible Vault file: the MAC does not match"},
			{"password", "\n", "the vault password file password: it gives an empty password"},
			{"password", "#!/bin/sh\necho locked >&2; exit 3", "the vault password file password: exit status 3: locked"},
			{vault, string(changed), vault + ": cannot decrypt this Ansible Vault file: the MAC does not match"},
			{vault, sealed["vars"][:200], "damaged or cut short"},
			{vault, strings.Replace(sealed["vars"], "1.1", "1.0", 1), "plan reads 1.1 and 1.2"},
			{vault, sealed["broken"], "the decrypted text has a syntax error"},
			{vault, sealed["port"], vault + ":1: ansible_port must be a number"},
			{"host_vars/web1.yml", "a: 1\nb: " + tagged[:200], "host_vars/web1.yml:2: cannot decrypt this Ansible Vault value"},
		} {
			tree(t, files{test.file: test.text})
			if _, _, err := tryLoad(t, "hosts"); err == nil || !strings.Contains(err.Error(), test.want) || strings.Contains(err.Error(), "HUSH") {
				t.Errorf("got  %v\nwant %s", err, test.want)
			}
		}
	})
	t.Run("no password", func(t *testing.T) {
		t.Setenv("ANSIBLE_VAULT_PASSWORD_FILE", "")
		tree(t, files{"ini": sealed["ini"], "roster": "db1:\n  pillar:\n    a: " + tagged})
		for _, spec := range []string{"hosts", "ini", "roster"} {
			if _, _, err := tryLoad(t, spec); !errors.Is(err, ErrNoVaultPassword) {
				t.Errorf("%s: %v", spec, err)
			}
		}
		var warnings []string
		inv, err := Load(t.Context(), Sources{
			Specs: []string{"hosts", "ini", "roster"}, VaultOptional: true, Warn: func(message string) { warnings = append(warnings, message) },
		})
		if err != nil || len(warnings) != 5 {
			t.Fatalf("%v, and the warnings %q", err, warnings)
		}
		const down = "its ansible_password could not be read"
		wantEndpoints(t, inv, sshexec.Endpoint{Name: "db1"}, sshexec.Endpoint{Name: "web1", Down: down}, sshexec.Endpoint{Name: "web2", Down: down})
		wantData(t, inv.Host("db1").Pillar, "{'a': '**********'}")
	})
}

func TestSDB(t *testing.T) {
	t.Setenv("PLAN_TEST_LOGIN", "HUSH: #1")
	t.Setenv("PLAN_TEST_PORT", "2222")
	inFolder(t, files{"roster": `
defaults: {passwd: sdb://osenv/PLAN_TEST_LOGIN}
web1:
  osenv: {driver: env}
  port: sdb://osenv/PLAN_TEST_PORT
  pillar: {db: [sdb://env/PLAN_TEST_LOGIN]}
`})
	inv := load(t, "roster")
	wantEndpoints(t, inv, sshexec.Endpoint{Name: "web1", Port: 2222, Password: "HUSH: #1"})
	wantData(t, inv.Host("web1").Pillar, "{'db': ['HUSH: #1']}")
	wantSecrets(t, inv, "2222", "HUSH: #1")
	for text, want := range map[string]string{
		"a:\n  passwd: sdb://osenv/PLAN_TEST_UNSET\n":         "roster:2: sdb://osenv/PLAN_TEST_UNSET: the environment variable PLAN_TEST_UNSET is not set",
		"a:\n  grains:\n    b: sdb://osenv/PLAN_TEST_UNSET\n": "roster:3: sdb://osenv/PLAN_TEST_UNSET",
		"a:\n  port: sdb://osenv/PLAN_TEST_LOGIN\n":           "roster:2: port must be a number",
		"a:\n  ring: {driver: keyring}\n":                     "roster:2: ring has the sdb driver 'keyring'",
	} {
		inFolder(t, files{"roster": text})
		if _, _, err := tryLoad(t, "roster"); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "HUSH") {
			t.Errorf("got  %v\nwant %s", err, want)
		}
	}
}
