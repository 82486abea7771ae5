package login

import (
	"crypto/rand"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
)

// A questioner answers what one ssh command asks, as the built-in client would: from the
// inventory, or by asking the user once for all hosts. The command has no terminal, so its
// questions come through SSH_ASKPASS.
type questioner struct {
	*destination
	dialer *Dialer
	id     string
	// refused gets the failure of a login that must not go on: left without an answer, ssh would send an empty password.
	refused chan *Error

	mu sync.Mutex
	// asked counts each question. One that comes again had a wrong answer.
	asked map[string]int
}

func (d *Dialer) newQuestioner(t *destination) *questioner {
	return &questioner{destination: t, dialer: d, id: rand.Text(), refused: make(chan *Error, 1), asked: map[string]int{}}
}

func (q *questioner) mayAsk() bool { return q.dialer.prompter.ask != nil && !q.BatchMode }

// startAnswering returns the command's environment, and whether nobody could answer it.
func (q *questioner) startAnswering() (env []string, batch bool, err error) {
	ownAskpass := os.Getenv("SSH_ASKPASS") != "" && (!q.mayAsk() || slices.Contains([]string{"force", "prefer"}, os.Getenv("SSH_ASKPASS_REQUIRE")))
	switch {
	case runtime.GOOS == "windows": // there ssh keeps the console
		return nil, !q.mayAsk(), nil
	case q.password != "" || q.passphrase != "":
	case ownAskpass || !q.mayAsk():
		return nil, !ownAskpass, nil
	}
	program, err := q.dialer.askpass.listen(q.dialer)
	if err != nil {
		return nil, false, err
	}
	q.dialer.askpass.questioners.Store(q.id, q)
	env = []string{"SSH_ASKPASS=" + program, "SSH_ASKPASS_REQUIRE=force", "PLAN_ASKPASS_LOGIN=" + q.id}
	if os.Getenv("DISPLAY") == "" {
		env = append(env, "DISPLAY=none") // before 8.4, ssh uses SSH_ASKPASS only if there is one
	}
	return env, false, nil
}

func (q *questioner) stopAnswering() { q.dialer.askpass.questioners.Delete(q.id) }

var (
	asksForPassphrase = regexp.MustCompile(`^Enter passphrase for (?:key )?'?(.*?)'?: *$`)
	asksAboutHostKey  = regexp.MustCompile(`Are you sure you want to continue connecting.*`)
	// As in "ann@web1's password: " and "(ann@web1) Password: ".
	namedLogin = regexp.MustCompile(`^\(?(\S+)@([^\s')]+)`)
)

// answer returns false if the login is not to go on. The kind is SSH_ASKPASS_PROMPT.
func (q *questioner) answer(kind, question string) (answer string, ok bool) {
	q.mu.Lock()
	earlier := q.asked[question]
	q.asked[question]++
	q.mu.Unlock()
	switch key := asksForPassphrase.FindStringSubmatch(question); {
	case kind == "none": // such as "Confirm user presence for key ..."
		q.dialer.prompter.active.touchUnlessHeld()
		if q.dialer.tell != nil {
			q.dialer.tell("ssh to " + q.HostName + ": " + printable(question))
		}
		return "", true
	case asksAboutHostKey.MatchString(question):
		return q.refuse(HostKey, "the host key is unknown or in doubt (%s); if that is the right key, run again with --accept-new-host-keys",
			printable(asksAboutHostKey.ReplaceAllString(question, "")))
	case key != nil:
		return q.passphraseFor(key[1], earlier), true // an empty one skips the key
	case asksForPassword.MatchString(question) && !asksForOtherCode.MatchString(question):
		if earlier > 0 {
			return q.refuse(Refused, "%s refused the password; check the user and the key or password", q.HostName)
		}
		answer = q.passwordFor(question)
	case q.mayAsk():
		// A PIN is never remembered: a wrong one, tried for many hosts at once, would lock the token.
		answer, _ = q.dialer.prompter.prompt("(" + q.HostName + ") " + printable(question) + " ")
	}
	if answer == "" {
		return q.refuse(Refused, "the login to %s failed: there was no answer to '%s'", q.HostName, printable(question))
	}
	return answer, true
}

func (q *questioner) refuse(kind Kind, format string, args ...any) (string, bool) {
	select {
	case q.refused <- failed(kind, nil, format, args...):
	default:
	}
	return "", false
}

// passphraseFor gives the inventory's passphrase, and then the user's tries, each of which is asked for once.
func (q *questioner) passphraseFor(key string, earlier int) string {
	if q.passphrase != "" {
		if earlier == 0 {
			return q.passphrase
		}
		earlier--
	}
	if !q.mayAsk() {
		return ""
	}
	return q.dialer.prompter.passphrase(key, earlier)
}

// passwordFor keeps the inventory's password from a jump host.
func (q *questioner) passwordFor(question string) string {
	user, host := q.User, q.HostName
	if named := namedLogin.FindStringSubmatch(question); named != nil {
		user, host = named[1], named[2]
	}
	isTarget := slices.ContainsFunc([]string{q.HostName, q.HostKeyAlias}, func(name string) bool { return strings.EqualFold(name, host) })
	if q.password != "" && isTarget {
		return q.password
	}
	if !q.mayAsk() {
		return ""
	}
	return q.dialer.typedPassword(q.destination, user, host)
}
