package signature

import (
	"net/url"
	"regexp"
	"strings"
	"unicode"

	"github.com/sshplan/sshplan/internal/value"
)

// Forward is a call that a state or function makes with the arguments that it was given, as module.run does.
type Forward struct {
	Name       string
	IsState    bool
	Positional *value.List
	Named      *value.Map
}

const (
	// urlDepth is how far into an argument URLs are looked for: pkg's sources are a list of maps.
	urlDepth = 2
	// A URL's password that is shorter is hidden only beside its user. A user without a password is a token from minToken on.
	minPassword, minToken = 6, 16
)

var (
	credentialName = regexp.MustCompile(`(?i)(password|passwd|passphrase|(^|[-_])pass|[-_]pwd|secret|token|(api|access|secret|private)[-_]?key|authorization|cookie)$`)
	// passwordOption is one among a mount's options.
	passwordOption = regexp.MustCompile(`(?:^|,)pass(?:word)?=([^,]+)`)
	urlParts       = regexp.MustCompile(`(\w+)://(?:([^\s/?#'"]*)@)?[^\s?'"]*(?:\?([^\s#'"]*))?`)
)

// Secrets returns the passwords, tokens and hashes among arguments, which need not be valid. They are what is tagged
// "secret", the entries with a credential's name in what is tagged "credentials", and the logins and tokens in URLs.
// An argument that is ignored or unknown goes by its name, as all do if s is nil.
func Secrets(s *Signature, positional *value.List, named *value.Map) []value.Value {
	var found secrets
	if s == nil {
		s = &Signature{}
	}
	for i := range positional.Len() {
		var param Param
		if i < len(s.Params) {
			param = s.Params[i]
		}
		found.addArgument(param, positional.Items[i], positional.Origin(i))
	}
	for key, arg := range named.All() {
		var param Param
		if position, declared := s.byName[value.Str(key)]; declared {
			param = s.Params[position]
		} else {
			param.secret = (s.kwargs == nil || s.untyped) && credentialName.MatchString(value.Str(key))
		}
		found.addArgument(param, arg, named.Origin(key))
	}
	return found
}

type secrets []value.Value

func (found *secrets) addArgument(param Param, arg value.Value, at value.Origin) {
	switch {
	case param.secret:
		found.addScalar(arg, at)
	case param.credentials:
		found.addCredentials(arg, true)
	}
	found.addFromURLs(arg, urlDepth)
}

// add leaves out "!" and "*", which stand for no password.
func (found *secrets) add(text string) {
	if len(text) > len("!!") || strings.ContainsFunc(text, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }) {
		*found = append(*found, text)
	}
}

func (found *secrets) addScalar(v value.Value, at value.Origin) {
	switch v := value.Plain(v).(type) {
	case nil, bool, *value.List, *value.Map:
	default:
		found.add(value.Str(v))
		found.add(at.Spelling)
	}
}

// addCredentials reads a map, or a list of maps and of texts such as "Name: value".
func (found *secrets) addCredentials(v value.Value, outermost bool) {
	entry := func(name string, item value.Value, at value.Origin) {
		if fields, isMap := value.Plain(item).(*value.Map); isMap { // an answer for debconf
			if kind, _ := fields.Get("type"); kind == "password" {
				password, _ := fields.Get("value")
				found.addScalar(password, fields.Origin("value"))
			}
		}
		if !credentialName.MatchString(name) {
			return
		}
		found.addScalar(item, at)
		if _, token, hasScheme := strings.Cut(value.Str(item), " "); hasScheme && strings.HasSuffix(strings.ToLower(name), "authorization") {
			found.add(token)
		}
	}
	switch v := value.Plain(v).(type) {
	case string:
		if at := strings.IndexAny(v, ":="); at > 0 {
			entry(v[:at], strings.TrimSpace(v[at+1:]), value.Origin{})
		}
		if option := passwordOption.FindStringSubmatch(v); option != nil {
			found.add(option[1])
		}
	case *value.Map:
		for key, item := range v.All() {
			entry(value.Str(key), item, v.Origin(key))
		}
	case *value.List:
		for i := 0; outermost && i < v.Len(); i++ {
			found.addCredentials(v.Items[i], false)
		}
	}
}

func (found *secrets) addFromURLs(v value.Value, depth int) {
	switch v := value.Plain(v).(type) {
	case string:
		for line := range strings.Lines(v) {
			if strings.Contains(line, "://") && strings.ContainsAny(line, "@?") {
				for _, parts := range urlParts.FindAllStringSubmatch(line, -1) {
					found.addFromURL(parts[1], parts[2], parts[3])
				}
			}
		}
	case *value.List:
		for i := 0; depth > 0 && i < v.Len(); i++ {
			found.addFromURLs(v.Items[i], depth-1)
		}
	case *value.Map:
		for i := 0; depth > 0 && i < v.Len(); i++ {
			_, item := v.At(i)
			found.addFromURLs(item, depth-1)
		}
	}
}

func (found *secrets) addFromURL(scheme, login, query string) {
	// A variable or a placeholder, as in https://user:$TOKEN@host, is no secret.
	isLiteral := func(text string) bool { return text != "" && !strings.ContainsAny(text[:1], "${<`") }
	add := func(text string, minLength int) {
		if isLiteral(text) && len(text) >= minLength {
			found.add(text)
			if plain, err := url.PathUnescape(text); err == nil && plain != text {
				found.add(plain)
			}
		}
	}
	user, password, _ := strings.Cut(login, ":")
	switch {
	case strings.HasPrefix(scheme, "http") && (password == "" || password == "x-oauth-basic"):
		add(user, minToken)
	case password != user && len(password) >= minPassword:
		add(password, minPassword)
	case isLiteral(password):
		found.add(login)
	}
	for pair := range strings.SplitSeq(query, "&") {
		if name, text, _ := strings.Cut(pair, "="); credentialName.MatchString(name) {
			add(text, minPassword)
		}
	}
}
