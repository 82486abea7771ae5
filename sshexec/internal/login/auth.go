package login

import (
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"

	"golang.org/x/crypto/ssh"
)

// The library gives up after 64 methods, and sshd usually after 6.
const maxKeysOffered = 50

// authentication is the progress of one attempt's login.
type authentication struct {
	started bool
	steps   []step
	// proved is set while the last thing sent was a signature or a password.
	proved   bool
	prompted bool
	// For the message, if all fails.
	tried, notes, allowed []string
	// starved is set if a key could not be read for lack of file descriptors.
	starved *Error
}

// A step is one way to log in. Its method is made only when its turn comes, and may be nil.
type step struct {
	name   string
	method func() ssh.AuthMethod
}

// nextMethod picks the first unused step that the server allows. That also serves
// servers that want two, such as a key and then a code.
func (a *attempt) nextMethod(server *ssh.ClientAuthContext) (ssh.AuthMethod, error) {
	if a.link.broken.Load() || a.link.closed.Load() {
		return nil, nil
	}
	if !a.started {
		a.started, a.steps = true, a.planSteps()
	}
	a.proved, a.allowed = false, server.AllowedMethods
	for {
		i := slices.IndexFunc(a.steps, func(s step) bool { return slices.Contains(server.AllowedMethods, s.name) })
		if i < 0 {
			return nil, nil
		}
		next := a.steps[i]
		a.steps = slices.Delete(a.steps, i, i+1)
		if method := next.method(); method != nil {
			return method, nil
		}
	}
}

// planSteps puts what the user named ahead of what merely lies about, as sshd
// ends the login after a few failures.
func (a *attempt) planSteps() []step {
	named, others := a.identities()
	secrets := []step{{"password", a.passwordMethod}, {"keyboard-interactive", a.interactiveMethod}}
	var steps []step
	if a.password != "" {
		steps = slices.Concat(a.keySteps(named), secrets, a.keySteps(others))
	} else {
		steps = slices.Concat(a.keySteps(slices.Concat(named, others)), secrets)
	}
	steps = slices.DeleteFunc(steps, func(s step) bool { return !slices.Contains(a.Authentications, s.name) })
	if len(a.Authentications) > 0 && a.Authentications[0] != "publickey" {
		slices.SortStableFunc(steps, func(x, y step) int {
			return slices.Index(a.Authentications, x.name) - slices.Index(a.Authentications, y.name)
		})
	}
	return steps
}

func (a *attempt) keySteps(identities []identity) []step {
	steps := make([]step, min(len(identities), maxKeysOffered))
	for i := range steps {
		steps[i] = step{"publickey", func() ssh.AuthMethod { return a.keyMethod(identities[i]) }}
	}
	return steps
}

func (a *attempt) keyMethod(id identity) ssh.AuthMethod {
	if id.public == nil { // an old encrypted file hides its public half
		signer, err := id.signer()
		if err != nil {
			a.notes = append(a.notes, err.Error())
			return nil
		}
		id.public = signer.PublicKey()
	}
	a.tried = append(a.tried, id.label)
	return ssh.PublicKeys(lateSigner{id, a})
}

// A lateSigner unlocks its key only once the server has said that it would accept it.
type lateSigner struct {
	identity
	attempt *attempt
}

func (s lateSigner) PublicKey() ssh.PublicKey { return s.public }

func (s lateSigner) Sign(random io.Reader, data []byte) (*ssh.Signature, error) {
	return s.SignWithAlgorithm(random, data, "")
}

func (s lateSigner) SignWithAlgorithm(random io.Reader, data []byte, algorithm string) (signature *ssh.Signature, err error) {
	signer, err := s.signer()
	if chooser, ok := signer.(ssh.AlgorithmSigner); ok {
		signature, err = chooser.SignWithAlgorithm(random, data, algorithm)
	} else if err == nil {
		signature, err = signer.Sign(random, data)
	}
	if s.attempt.proved = err == nil; err != nil {
		s.attempt.notes = append(s.attempt.notes, err.Error())
	}
	return signature, err
}

// mayAsk is false in batch mode, and where nobody can be asked.
func (a *attempt) mayAsk() bool { return a.prompter.ask != nil && !a.BatchMode }

// loginPassword returns the inventory's password, or else the user's.
func (a *attempt) loginPassword() string {
	if a.password != "" || !a.mayAsk() {
		return a.password
	}
	_, known := a.loggedIn.Load(a.path())
	a.prompted = a.prompted || !known
	return a.typedPassword(a.destination, a.User, a.HostName)
}

// typedPassword returns the password that the user types once for a user name. A host that let
// us in before is not a reason to ask: it is likely still booting, and nobody may be watching.
func (d *Dialer) typedPassword(t *destination, user, host string) string {
	if _, known := d.loggedIn.Load(t.path()); known {
		typed, _ := d.prompter.typed.Load(user)
		password, _ := typed.(string)
		return password
	}
	return d.prompter.password(user, host)
}

func (a *attempt) passwordMethod() ssh.AuthMethod {
	password := a.loginPassword()
	if password == "" {
		return nil
	}
	a.tried, a.proved = append(a.tried, "a password"), true
	return ssh.Password(password)
}

var (
	asksForPassword  = regexp.MustCompile(`(?i)passw|mot de passe|contraseña|senha|wachtwoord|пароль`)
	asksForOtherCode = regexp.MustCompile(`(?i)one-time|\botp\b|\bnew password`)
	errNoAnswer      = errors.New("no answer to the host's question")
)

func (a *attempt) interactiveMethod() ssh.AuthMethod {
	if a.password == "" && !a.mayAsk() {
		return nil
	}
	a.tried = append(a.tried, "keyboard-interactive")
	sentPassword := false
	return ssh.KeyboardInteractive(func(_, instruction string, questions []string, _ []bool) ([]string, error) {
		answers := make([]string, len(questions))
		for i, question := range questions {
			switch isPassword := asksForPassword.MatchString(question) && !asksForOtherCode.MatchString(question); {
			case isPassword && !sentPassword:
				answers[i], sentPassword = a.loginPassword(), true
			case !isPassword && a.mayAsk():
				a.prompted = true
				answers[i], _ = a.prompter.prompt("(" + a.String() + ") " + printable(instruction+" "+question) + " ")
			}
			if answers[i] == "" {
				a.notes = append(a.notes, "there was no answer to '"+printable(instruction+" "+question)+"'")
				return nil, errNoAnswer
			}
		}
		return answers, nil
	})
}

// A prompter asks the user one thing at a time.
type prompter struct {
	ask    func(prompt string) (string, error)
	mu     sync.Mutex
	active moment

	passwords cache[string, string]
	typed     sync.Map // the passwords that are known without waiting, by user

	passphrases cache[passphraseTry, string]
}

// A passphraseTry is one of the user's tries at the key in a file, counted from 0.
type passphraseTry struct {
	path string
	try  int
}

// passphrase asks once for each try. So a key that is replaced under the same passphrase needs no new prompt.
func (p *prompter) passphrase(path string, try int) string {
	return p.passphrases.get(passphraseTry{path, try}, func() string {
		prompt := "Passphrase for " + path + ": "
		if try > 0 {
			prompt = "Wrong passphrase. Try again for " + path + ": "
		}
		answer, _ := p.prompt(prompt) // without an answer the login goes on to its other keys
		return answer
	})
}

// offTheClock runs f, one at a time, while no login's timeout counts.
func (p *prompter) offTheClock(f func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.active.hold(true)
	defer p.active.hold(false)
	f()
}

func (p *prompter) prompt(text string) (answer string, err error) {
	p.offTheClock(func() { answer, err = p.ask(text) })
	if err != nil {
		return "", err
	}
	return strings.TrimRight(answer, "\r\n"), nil
}

func (p *prompter) password(user, host string) string {
	return p.passwords.get(user, func() string {
		// Without an answer the login goes on to its other methods.
		answer, _ := p.prompt("SSH password of " + user + " for " + host + " and any other host that asks (empty to skip): ")
		p.typed.Store(user, answer)
		return answer
	})
}
