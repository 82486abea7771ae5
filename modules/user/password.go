package user

import (
	"regexp"
	"strings"

	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/account"
)

// period is an argument that is a number of days.
type period struct {
	key  string
	days *int
}

// periods are in the order of [account.Period].
func (a shadowArgs) periods() []period {
	expire := a.Expire
	if expire != nil && *expire == 0 {
		expire = nil // as in Salt; shadow(5) gives 0 no clear meaning
	}
	return []period{{"date", a.Date}, {"mindays", a.MinDays}, {"maxdays", a.MaxDays}, {"warndays", a.WarnDays}, {"inactdays", a.InactDays}, {"expire", expire}}
}

func (a shadowArgs) matches(hash string) bool {
	if a.HashPassword {
		return isHashOf(a.Password, hash)
	}
	return hash == a.Password
}

// marker matches what stands for "no password works", such as "!!" or "*LK*". It is too short to hold a hash, so it is no secret.
var marker = regexp.MustCompile(`^(x|NP|[!*]+[A-Za-z]{0,8}[!*]*)$`)

// passwordRepair is what an entry of the shadow database lacks.
type passwordRepair struct {
	setsHash bool
	marker   *string
	lock     bool
	unlocks  int // Red Hat's passwd locks with two "!"
	ageing   account.Ageing
}

// comparePassword finds the repair for an entry, and adds that to wanted.
func (a shadowArgs) comparePassword(wanted *modules.Map, s shadow) passwordRepair {
	r := passwordRepair{ageing: account.Ageing{}}
	lock := a.PasswordLock != nil && *a.PasswordLock
	hash := s.hash
	if a.PasswordLock != nil && !a.matches(hash) {
		hash = strings.TrimLeft(hash, "!")
	}
	after := s // as far as locks go
	switch {
	case a.EmptyPassword && s.hash != "" && (!lock || !s.unset()):
		wanted.Set("empty_password", true)
		r.marker, after.hash = new(""), ""
	case a.EmptyPassword || a.Password == "":
	case (a.EnforcePassword || s.unset()) && !a.matches(hash):
		wanted.Set("passwd", redacted)
		if after.hash = a.Password; a.HashPassword {
			after.hash = "$"
		}
		if r.setsHash = !marker.MatchString(after.hash); !r.setsHash {
			r.marker = &a.Password
		}
	}
	switch {
	case lock && !after.locked():
		wanted.Set("password_lock", true)
		r.lock = true
	// Unlocking no password at all would open the account.
	case a.PasswordLock != nil && !lock && after.locked() && strings.Trim(after.hash, "!") != "":
		wanted.Set("password_lock", false)
		r.unlocks = len(after.hash) - len(strings.TrimLeft(after.hash, "!"))
	}
	resetsDate := r.setsHash || r.marker != nil || r.lock || r.unlocks > 0
	for i, p := range a.periods() {
		if p.days != nil && (*p.days != s.days[i] || (p.key == "date" && resetsDate)) {
			wanted.Set(p.key, *p.days)
			r.ageing[account.Period(i)] = *p.days
		}
	}
	return r
}

func (r passwordRepair) script(driver account.Driver, name string) (script string) {
	if r.setsHash {
		script += driver.SetHash()
	}
	if r.marker != nil {
		script += driver.SetMarker(name, *r.marker)
	}
	if r.lock {
		script += driver.Lock(name)
	}
	script += strings.Repeat(driver.Unlock(name), r.unlocks)
	if len(r.ageing) > 0 {
		script += driver.SetAgeing(name, r.ageing)
	}
	return script
}

// passwordInput is for [account.Driver.SetHash].
func (a shadowArgs) passwordInput(name string) []byte {
	hash := a.Password
	if a.HashPassword {
		hash = newHash(a.Password)
	}
	return []byte(name + ":" + hash + "\n")
}
