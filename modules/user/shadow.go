package user

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
	"github.com/sshplan/sshplan/modules/internal/lookup"
)

// redacted is Salt's stand-in for a password in results.
const redacted = "XXX-REDACTED-XXX"

// shadow is an entry of the shadow database. Its name is empty if there is none.
type shadow struct {
	name, hash string
	days       [len(dayKeys)]int // -1 if not set
}

var dayKeys = [...]string{"lstchg", "min", "max", "warn", "inact", "expire"}

func readShadow(ctx context.Context, c *modules.Call, name string) (shadow, error) {
	line, err := hostfile.Shadow.Named(ctx, c, name)
	if err != nil {
		return shadow{}, fmt.Errorf("%w (reading passwords needs root)", err)
	}
	fields := strings.Split(line, ":")
	if len(fields) < 2+len(dayKeys) {
		return shadow{}, nil
	}
	entry := shadow{name: fields[0], hash: fields[1]}
	for i := range entry.days {
		days, notSet := strconv.Atoi(fields[2+i])
		if notSet != nil {
			days = -1
		}
		entry.days[i] = days
	}
	return entry, nil
}

// info is an entry as Salt's shadow.info gives it.
func (s shadow) info() *modules.Map {
	info := modules.MapOf("name", s.name, "passwd", s.hash)
	for i, key := range dayKeys {
		if info.Set(key, s.days[i]); s.name == "" {
			info.Set(key, "")
		}
	}
	return info
}

func (s shadow) locked() bool { return strings.HasPrefix(s.hash, "!") }

// unset reports what useradd leaves: "!", or "!!" on Red Hat.
func (s shadow) unset() bool { return s.hash == "!" || s.hash == "!!" }

type passwordArgs struct {
	nameArgs
	Password string `salt:"password,required,secret" help:"The password's hash."`
}

type hashArgs struct {
	Password  string `salt:"password,required,secret" help:"The password, in plain text."`
	Salt      string `salt:"crypt_salt" help:"The salt. The default is a random one."`
	Algorithm string `salt:"algorithm" default:"sha512" help:"sha512, sha256 or md5."`
}

func registerShadowFunctions(r *modules.Registry) {
	lookup.Add(r, modules.Function[nameArgs]{Name: "shadow.info", Help: "Returns a user's entry in the shadow database, with the password's hash."},
		func(ctx context.Context, c *modules.Call, a nameArgs) (modules.Value, error) {
			entry, err := readShadow(ctx, c, a.Name)
			return entry.info(), err
		})
	lookup.Add(r, modules.Function[passwordArgs]{Name: "shadow.set_password", Help: "Sets a user's password by its hash.", Ignores: []string{"use_usermod"}},
		func(ctx context.Context, c *modules.Call, a passwordArgs) (modules.Value, error) {
			return adjust(ctx, c, a.Name, func(wanted *presentArgs) {
				wanted.Password, wanted.EnforcePassword, wanted.EmptyPassword = a.Password, true, a.Password == ""
			})
		})
	lookup.AddPure(r, modules.Function[hashArgs]{Name: "shadow.gen_password", Help: "Returns a password's hash, for user.present."},
		func(a hashArgs) (modules.Value, error) {
			id, known := map[string]string{"md5": "1", "sha256": "5", "sha512": "6"}[a.Algorithm]
			if !known {
				return nil, fmt.Errorf("Cannot hash using '%s' hash algorithm: use sha512, sha256 or md5", a.Algorithm)
			}
			if a.Salt == "" {
				a.Salt = newSalt()
			}
			return crypt(a.Password, "$"+id+"$"+a.Salt)
		})
}
