package user

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/account"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
	"github.com/sshplan/sshplan/modules/internal/lookup"
)

// redacted is Salt's stand-in for a password in results.
const redacted = "XXX-REDACTED-XXX"

// shadow is an entry of the shadow database. Its name is empty if there is none, or it cannot be read.
type shadow struct {
	name, hash string
	days       [len(dayKeys)]int // -1 if not set
}

var dayKeys = [...]string{"lstchg", "min", "max", "warn", "inact", "expire"}

func readShadow(ctx context.Context, c *modules.Call, name string) (shadow, error) {
	line, err := hostfile.Shadow.Line(ctx, c, name)
	fields := strings.Split(line, ":")
	if len(fields) < 2+len(dayKeys) {
		return shadow{}, err
	}
	entry := shadow{name: fields[0], hash: fields[1]}
	for i := range entry.days {
		days, notSet := strconv.Atoi(fields[2+i])
		if notSet != nil {
			days = -1
		}
		entry.days[i] = days
	}
	return entry, err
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

// period is an argument that is a number of days, and chage's option for it.
type period struct {
	key, option string
	days        *int
}

// periods are in the order of dayKeys.
func (a shadowArgs) periods() []period {
	expire := a.Expire
	if expire != nil && *expire == 0 {
		expire = nil // as in Salt; shadow(5) gives 0 no clear meaning
	}
	return []period{
		{"date", "-d", a.Date}, {"mindays", "-m", a.MinDays}, {"maxdays", "-M", a.MaxDays},
		{"warndays", "-W", a.WarnDays}, {"inactdays", "-I", a.InactDays}, {"expire", "-E", expire},
	}
}

func (a shadowArgs) matches(hash string) bool {
	if a.HashPassword {
		return isHashOf(a.Password, hash)
	}
	return hash == a.Password
}

// addShadowRepairs adds what an entry lacks to a repair.
func (a shadowArgs) addShadowRepairs(r *repair, name string, s shadow) {
	lock := a.PasswordLock != nil && *a.PasswordLock
	hash, locked, unset := s.hash, s.locked(), s.unset()
	if a.PasswordLock != nil && !a.matches(hash) {
		hash = strings.TrimLeft(hash, "!")
	}
	switch {
	case a.EmptyPassword && s.hash != "" && (!lock || !unset):
		r.wanted.Set("empty_password", true)
		r.script += account.Command("usermod", name, "-p", "")
		locked, unset = false, false
	case a.EmptyPassword || a.Password == "":
	case (a.EnforcePassword || unset) && !a.matches(hash):
		r.wanted.Set("passwd", redacted)
		r.script += account.Command("chpasswd", "", "-e")
		r.setsPassword = true
		locked, unset = !a.HashPassword && strings.HasPrefix(a.Password, "!"), false
	}
	switch {
	case lock && !locked:
		r.wanted.Set("password_lock", true)
		r.script += account.Command("usermod", name, "-L")
	// Unlocking no password at all would open the account.
	case a.PasswordLock != nil && !lock && locked && !unset:
		r.wanted.Set("password_lock", false)
		r.script += account.Command("usermod", name, "-U")
	}
	var options []string
	for i, p := range a.periods() {
		// A new password resets the date of the last change.
		if p.days != nil && (*p.days != s.days[i] || (p.key == "date" && r.script != "")) {
			r.wanted.Set(p.key, *p.days)
			options = append(options, p.option, strconv.Itoa(*p.days))
		}
	}
	if options != nil {
		r.script += account.Command("chage", name, options...)
	}
}

// passwordInput is for chpasswd, which keeps the hash out of process lists.
func (a shadowArgs) passwordInput(name string) []byte {
	hash := a.Password
	if a.HashPassword {
		hash = newHash(a.Password)
	}
	return []byte(name + ":" + hash + "\n")
}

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
