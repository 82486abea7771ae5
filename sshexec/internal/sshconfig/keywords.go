package sshconfig

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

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
	"refuseconnection": words,
	// These are read only to explain a failure: see lackedKeywords.
	"bindinterface": words, "controlpath": words, "gssapiauthentication": words, "gssapikeyexchange": words,
	"hostbasedauthentication": words, "knownhostscommand": words, "pkcs11provider": words, "securitykeyprovider": words,
}

// lackedKeywords are the directives that may be how ssh reaches a host, and that the built-in client does not carry out.
var lackedKeywords = []string{
	"BindInterface", "ControlPath", "GSSAPIAuthentication", "GSSAPIKeyExchange",
	"HostbasedAuthentication", "KnownHostsCommand", "PKCS11Provider", "SecurityKeyProvider",
}

var olderNames = map[string]string{
	"challengeresponseauthentication": "kbdinteractiveauthentication", "identityfile2": "identityfile",
}

// idleKeywords are OpenSSH's other directives, past and present.
var idleKeywords = strings.Fields(`addkeystoagent canonicalizepermittedcnames casignaturealgorithms channeltimeout
	checkhostip cipher clearallforwardings compression compressionlevel connectionattempts controlmaster controlpersist
	dsaauthentication dynamicforward enableescapecommandline enablesshkeysign escapechar exitonforwardfailure
	fallbacktorsh fingerprinthash forkafterauthentication forwardagent forwardx11 forwardx11timeout forwardx11trusted
	gatewayports globalknownhostsfile2 gssapiclientidentity gssapidelegatecredentials gssapikexalgorithms
	gssapirenewalforcesrekey gssapiserveridentity gssapitrustdns hostbasedacceptedalgorithms hostbasedkeytypes ipqos
	kbdinteractivedevices keepalive localcommand localforward loglevel logverbose numberofpasswordprompts
	obscurekeystroketiming permitlocalcommand permitremoteopen protocol pubkeyacceptedalgorithms pubkeyacceptedkeytypes
	rekeylimit remotecommand remoteforward requesttty requiredrsasize rhostsauthentication rhostsrsaauthentication
	rsaauthentication sendenv serveralivecountmax serveraliveinterval sessiontype setenv setuptimeout stdinnull
	streamlocalbindmask streamlocalbindunlink syslogfacility tcpkeepalive tunnel tunneldevice updatehostkeys
	useblacklistedkeys usekeychain useprivilegedport userknownhostsfile2 useroaming usersh verifyhostkeydns
	versionaddendum visualhostkey warnweakcrypto xauthlocation`)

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
	if d.args = []string{rest}; d.keyword != "proxycommand" && d.keyword != "knownhostscommand" { // those are for a shell to split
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

var intervalPart = regexp.MustCompile(`^(?:(\d+)([mhdw])|(\d*\.?\d+)s?)`)

// interval follows OpenSSH's convtime, and gives the time as time.ParseDuration reads it.
var interval = checked("a time such as 30, 1m30s or 1d", func(text string) (string, bool) {
	if text == "none" {
		return "0s", true
	}
	secondsIn := map[string]float64{"": 1, "m": 60, "h": 60 * 60, "d": 24 * 60 * 60, "w": 7 * 24 * 60 * 60}
	var seconds float64
	for rest := strings.ToLower(text); rest != ""; {
		part := intervalPart.FindStringSubmatch(rest)
		if part == nil {
			return "", false
		}
		number, _ := strconv.ParseFloat(part[1]+part[3], 64) // too many digits give infinity
		seconds, rest = seconds+number*secondsIn[part[2]], rest[len(part[0]):]
	}
	return fmt.Sprintf("%ds", int64(seconds)), seconds <= math.MaxInt32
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
