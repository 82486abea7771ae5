package sshconfig

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sshplan/sshplan/internal/text/suggest"
)

// A reader checks a directive's arguments and returns them in their usual spelling.
type reader func(args []string) ([]string, error)

// usedKeywords are the directives that change how plan connects.
var usedKeywords = map[string]reader{
	"host": words, "match": words, "include": words, "ignoreunknown": word, "tag": word,
	"hostname": word, "user": word, "port": portNumber, "hostkeyalias": word,
	"addressfamily": choice("any", "inet", "inet6"), "bindaddress": word, "connecttimeout": interval,
	"proxyjump": word, "proxycommand": words, "proxyusefdpass": flag,
	"identityfile": word, "certificatefile": word, "identityagent": word, "identitiesonly": flag,
	"userknownhostsfile": words, "globalknownhostsfile": words, "revokedhostkeys": word, "hashknownhosts": flag,
	"stricthostkeychecking": choice("yes", "no", "ask", "accept-new"), "nohostauthenticationforlocalhost": flag,
	"batchmode": flag, "preferredauthentications": word, "passwordauthentication": flag,
	"kbdinteractiveauthentication": flag, "pubkeyauthentication": choice("yes", "no", "unbound", "host-bound"),
	"ciphers": word, "macs": word, "kexalgorithms": word, "hostkeyalgorithms": word,
	"canonicalizehostname": choice("yes", "no", "always"), "canonicaldomains": words,
	"canonicalizemaxdots": count, "canonicalizefallbacklocal": flag,
}

var olderNames = map[string]string{
	"challengeresponseauthentication": "kbdinteractiveauthentication", "identityfile2": "identityfile",
}

// idleKeywords are OpenSSH's other directives, past and present.
var idleKeywords = strings.Fields(`addkeystoagent bindinterface canonicalizepermittedcnames casignaturealgorithms
	channeltimeout checkhostip cipher clearallforwardings compression compressionlevel connectionattempts controlmaster
	controlpath controlpersist dsaauthentication dynamicforward enableescapecommandline enablesshkeysign escapechar
	exitonforwardfailure fallbacktorsh fingerprinthash forkafterauthentication forwardagent forwardx11 forwardx11timeout
	forwardx11trusted gatewayports globalknownhostsfile2 gssapiauthentication gssapiclientidentity
	gssapidelegatecredentials gssapikexalgorithms gssapikeyexchange gssapirenewalforcesrekey gssapiserveridentity
	gssapitrustdns hostbasedacceptedalgorithms hostbasedauthentication hostbasedkeytypes ipqos kbdinteractivedevices
	keepalive knownhostscommand localcommand localforward loglevel logverbose numberofpasswordprompts
	obscurekeystroketiming permitlocalcommand permitremoteopen pkcs11provider protocol pubkeyacceptedalgorithms
	pubkeyacceptedkeytypes refuseconnection rekeylimit remotecommand remoteforward requesttty requiredrsasize
	rhostsauthentication rhostsrsaauthentication rsaauthentication securitykeyprovider sendenv serveralivecountmax
	serveraliveinterval sessiontype setenv setuptimeout stdinnull streamlocalbindmask streamlocalbindunlink syslogfacility
	tcpkeepalive tunnel tunneldevice updatehostkeys useblacklistedkeys usekeychain useprivilegedport userknownhostsfile2
	useroaming usersh verifyhostkeydns versionaddendum visualhostkey warnweakcrypto xauthlocation`)

type unknownKeyword struct{ name, hint string }

func (e *unknownKeyword) Error() string {
	return fmt.Sprintf("%q is not an option of ssh%s", e.name, e.hint)
}

func parseDirective(name, rest string) (directive, error) {
	d := directive{keyword: strings.ToLower(name)}
	if newer := olderNames[d.keyword]; newer != "" {
		d.keyword = newer
	}
	read := usedKeywords[d.keyword]
	if read == nil && !slices.Contains(idleKeywords, d.keyword) {
		return d, &unknownKeyword{name, suggest.Hint(name, slices.AppendSeq(slices.Clone(idleKeywords), maps.Keys(usedKeywords)))}
	}
	if read == nil {
		return d, nil
	}
	var err error
	if d.args = []string{rest}; d.keyword != "proxycommand" { // that one is for a shell to split
		d.args, err = splitArguments(rest)
	}
	if err == nil {
		d.args, err = read(d.args)
	}
	if err != nil {
		return d, fmt.Errorf("%s: %w", name, err)
	}
	return d, nil
}

// parseOption reads an argument of ssh -o. Include is allowed here, unlike in ssh,
// as Vagrant's and Ansible's settings can name a file.
func parseOption(option string) (directive, error) {
	d, err := parseDirective(cutKeyword(option))
	if err == nil && (d.keyword == "host" || d.keyword == "match") {
		err = errors.New("Host and Match belong in a configuration file, not in an option")
	}
	return d, err
}

// CheckOption reports what is wrong with a "Key=value" option, if anything.
func CheckOption(option string) error {
	_, err := parseOption(option)
	return err
}

func words(args []string) ([]string, error) {
	if len(args) == 0 || args[0] == "" {
		return nil, errors.New("a value must follow")
	}
	if strings.IndexAny(args[0], "“”‘’") == 0 {
		return nil, errors.New("the value begins with a curly quote; use straight quotes")
	}
	return args, nil
}

func word(args []string) ([]string, error) {
	if _, err := words(args); err != nil || len(args) == 1 {
		return args, err
	}
	return nil, errors.New("it takes one value; put quotes around one that has spaces")
}

var flag = choice("yes", "no")

func choice(allowed ...string) reader {
	return checked("one of "+strings.Join(allowed, ", "), func(text string) (string, bool) {
		switch text = strings.ToLower(text); text {
		case "true":
			text = "yes"
		case "false", "off":
			text = "no"
		}
		return text, slices.Contains(allowed, text)
	})
}

var portNumber = checked("a number from 1 to 65535", func(text string) (string, bool) {
	port, err := strconv.ParseUint(text, 10, 16)
	return text, text == "ssh" || (err == nil && port > 0)
})

var count = checked("a whole number", func(text string) (string, bool) {
	_, err := strconv.ParseUint(text, 10, 16)
	return text, err == nil
})

var interval = checked("a time such as 30 or 1m", func(text string) (string, bool) {
	if text == "none" {
		return "0s", true
	}
	if text = strings.ToLower(text); strings.TrimRight(text, "0123456789") != text {
		text += "s"
	}
	duration, err := time.ParseDuration(text)
	return text, err == nil && duration >= 0
})

func checked(want string, normalize func(string) (string, bool)) reader {
	return func(args []string) ([]string, error) {
		if _, err := word(args); err != nil {
			return nil, err
		}
		text, ok := normalize(args[0])
		if !ok {
			return nil, fmt.Errorf("%q is not %s", args[0], want)
		}
		return []string{text}, nil
	}
}
