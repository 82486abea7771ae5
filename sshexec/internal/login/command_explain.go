package login

import (
	"errors"
	"regexp"
)

// errDroppedEarly is a server that hung up before its greeting, as sshd does past MaxStartups.
var errDroppedEarly = errors.New("the connection was closed before SSH began")

// ssh has one exit status for all its failures, so its words, which are never translated, tell them apart.
var sshFailures = []struct {
	words  *regexp.Regexp
	kind   Kind
	cause  error
	advice string
}{
	{regexp.MustCompile(`IDENTIFICATION HAS CHANGED|REVOKED HOST KEY|revoked by file`), HostKey, nil,
		"someone may be intercepting the connection"},
	{regexp.MustCompile(`Host key verification failed`), HostKey, nil,
		"if the host's key is new and right, run again with --accept-new-host-keys"},
	{regexp.MustCompile(`Permission denied \(|Too many authentication failures`), Refused, nil,
		"check the user and the key, ticket or password"},
	{regexp.MustCompile(`Cannot execute command-line and remote command`), Config, nil,
		"add '-o RemoteCommand=none' to the command"},
	{regexp.MustCompile(`(?m)[Bb]ad configuration option|^command-line:? line|Can't open user config|^Bad owner or permissions|^usage: |Unable to negotiate|RefuseConnection`), Config, nil,
		"check the command, and its configuration"},
	{regexp.MustCompile(`(kex|ssh)_exchange_identification`), Network, errDroppedEarly,
		"check that the host is up, that this is sshd's port, and sshd's MaxStartups"},
}

var fingerprint = regexp.MustCompile(`SHA256:[\w+/]+`)

// explainExit says why the command ended before the host ran anything of ours.
func (c *command) explainExit(printed string) *Error {
	said := printed + " " + c.Said()
	for _, known := range sshFailures {
		if known.words.MatchString(c.Said()) {
			advice := known.advice
			if key := fingerprint.FindString(said); key != "" && known.kind == HostKey {
				advice = "the host shows " + key + "; " + advice // the excerpt is only the end of a long warning
			}
			return failed(known.kind, known.cause, "%s could not log in to %s%s; %s", c.name(), c.HostName, saying(said), advice)
		}
	}
	if status := c.Wait(); status != sshFailed {
		return failed(Refused, nil, "%s ended with status %d before %s ran a command%s; check that it takes ssh's arguments, and the user's login shell",
			c.name(), status, c.HostName, saying(said))
	}
	return failed(Network, nil, "%s cannot reach %s%s; check the address and port, and that the host is up and runs sshd", c.name(), c.HostName, saying(said))
}

// The frame of @ around a warning would push its words out of the excerpt.
var warningFrame = regexp.MustCompile(`@{5,}|(?m)^@ | @\r?$`)

func saying(text string) string {
	if text = printable(warningFrame.ReplaceAllString(text, "")); text != "" {
		return " (it said: " + text + ")"
	}
	return ""
}
