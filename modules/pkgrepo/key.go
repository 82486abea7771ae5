package pkgrepo

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/hostfile"
	"github.com/sshplan/sshplan/modules/internal/source"
)

type keyArgs struct {
	KeyURL        string   `salt:"key_url" help:"apt: the repository's key, as a salt:// or http(s) URL or a path. It goes to the signed-by file or, without one, to /etc/apt/trusted.gpg.d."`
	KeyText       string   `salt:"key_text" help:"apt: the key itself, in ASCII armour."`
	KeyIDs        []string `salt:"keyid" help:"apt: the IDs or fingerprints of keys to fetch from 'keyserver'."`
	KeyServer     string   `salt:"keyserver" help:"apt: the HKP server for 'keyid'."`
	AllowInsecure bool     `salt:"allow_insecure_key" default:"true" help:"If false, refuse a key_url with plain http."`
	AptKey        bool     `salt:"aptkey" help:"Has no effect: apt-key is never used."`
}

var keyID = regexp.MustCompile(`^(?:0[xX])?([[:xdigit:]]{8,40})$`)

func (k keyArgs) validate() error {
	switch {
	case k.KeyURL != "" && k.KeyText != "", k.KeyURL+k.KeyText != "" && len(k.KeyIDs) > 0:
		return errors.New("only one of 'key_url', 'key_text' and 'keyid' may be given")
	case len(k.KeyIDs) > 0 && k.KeyServer == "":
		return errors.New("'keyid' needs 'keyserver'")
	case !k.AllowInsecure && strings.HasPrefix(k.KeyURL, "http:"):
		return errors.New("'key_url' uses plain http, and 'allow_insecure_key' is false")
	}
	return checkKeyIDs(k.KeyIDs)
}

func checkKeyIDs(ids []string) error {
	if slices.ContainsFunc(ids, func(id string) bool { return !keyID.MatchString(id) }) {
		return errors.New("a 'keyid' must be 8 to 40 hexadecimal digits")
	}
	return nil
}

// canonicalID spells an ID that checkKeyIDs has passed as a fingerprint is spelt.
func canonicalID(id string) string { return strings.ToUpper(keyID.FindStringSubmatch(id)[1]) }

// keyringFor returns the file that holds a repository's key.
func keyringFor(e entry) string {
	if signedBy := e.option("signed-by"); path.IsAbs(signedBy) {
		first, _, _ := strings.Cut(signedBy, ",")
		return first
	}
	sum := sha256.Sum256([]byte(strings.TrimRight(e.uri, "/") + " " + e.suite))
	return fmt.Sprintf("/etc/apt/trusted.gpg.d/plan-%x.gpg", sum[:6])
}

// addKeys puts the keys that the host lacks where apt looks for this repository's: in its stanza, or in a keyring.
func (a *aptEdit) addKeys(ctx context.Context, c *modules.Call, k keyArgs) error {
	if k.KeyURL+k.KeyText == "" && len(k.KeyIDs) == 0 {
		return nil
	}
	e := a.wanted
	// The first release, whose answers name no architecture, did not look at the stanza's key.
	if f, s := a.stanzas.find(inUse(e)); s != nil && a.arch != "" {
		if embedded := s.embeddedKey(); embedded != "" {
			text, err := k.completed(ctx, c, embedded, true)
			if text != "" {
				a.stanzas.updateRelease(e, f, s, func(s *stanza) { s.embedKey(text) })
				a.noteKey(f.path)
			}
			return err
		}
		e = s.entry(e)
	}
	keyring := keyringFor(e)
	current, err := hostfile.Read(ctx, c, keyring)
	if err != nil {
		return err
	}
	text, err := k.completed(ctx, c, current.Text, path.Ext(keyring) == ".asc")
	if text != "" {
		a.key = &file{path: keyring, text: text}
		a.noteKey(keyring)
	}
	return err
}

func (a *aptEdit) noteKey(path string) {
	if !a.changes.Has("repo") {
		a.changes.Set("key", path)
	}
}

// completed returns a keyring with the wanted keys too, or nothing if it has them. Other keys in it stay.
func (k keyArgs) completed(ctx context.Context, c *modules.Call, keyring string, armoured bool) (string, error) {
	have, _ := parseKeys([]byte(keyring)) // a keyring that cannot be read is replaced
	wanted, err := k.fetch(ctx, c, have)
	if err != nil {
		return "", fmt.Errorf("Failed to get the repository's key: %w", err)
	}
	isThere := func(w key) bool {
		return slices.ContainsFunc(have, func(h key) bool { return bytes.Equal(h.packets, w.packets) })
	}
	if !slices.ContainsFunc(wanted, func(w key) bool { return !isThere(w) }) {
		return "", nil
	}
	have = slices.DeleteFunc(have, func(h key) bool {
		return slices.ContainsFunc(wanted, func(w key) bool { return bytes.Equal(w.primary, h.primary) })
	})
	return formatKeys(slices.Concat(have, wanted), armoured)
}

// fetch returns the keys that were named, but asks a key server only for those that the host lacks.
func (k keyArgs) fetch(ctx context.Context, c *modules.Call, have []key) ([]key, error) {
	switch {
	case k.KeyText != "":
		return parseKeys([]byte(k.KeyText))
	case k.KeyURL != "":
		return download(ctx, c, k.KeyURL)
	}
	var keys []key
	for _, id := range k.KeyIDs {
		id = canonicalID(id)
		isIt := func(candidate key) bool { return candidate.hasID(id) }
		if slices.ContainsFunc(have, isIt) {
			continue
		}
		sent, err := download(ctx, c, lookupURL(k.KeyServer, id))
		if err != nil {
			return nil, err
		}
		// Whatever else a server sends is not trusted.
		i := slices.IndexFunc(sent, isIt)
		if i < 0 {
			return nil, fmt.Errorf("%s did not send the key %s", k.KeyServer, id)
		}
		keys = append(keys, sent[i])
	}
	return keys, nil
}

func download(ctx context.Context, c *modules.Call, url string) ([]key, error) {
	found, err := source.Resolve(ctx, c, source.Spec{Sources: []string{url}, SkipVerify: true})
	if err != nil {
		return nil, err
	}
	data, err := found.Read(ctx, c)
	if err != nil {
		return nil, err
	}
	return parseKeys(data)
}

// lookupURL returns the HKP request for a key.
func lookupURL(server, id string) string {
	scheme, host, found := strings.Cut(strings.TrimRight(server, "/"), "://")
	if !found {
		scheme, host = "hkp", scheme
	}
	if scheme == "hkp" && !strings.Contains(host, ":") {
		host += ":11371"
	}
	return strings.Replace(scheme, "hkp", "http", 1) + "://" + host + "/pks/lookup?op=get&options=mr&search=0x" + id
}
