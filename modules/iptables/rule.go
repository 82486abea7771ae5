package iptables

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/client"
	"github.com/sshplan/sshplan/modules/internal/decide"
)

// targetOptions are those of iptables-extensions(8) and of xtables-addons that iptables knows only after the target.
var targetOptions = strings.Fields(`add-set addr and-mark and-mask and-tos checksum-fill clamp-mss-to-pmtu clustermac ctevents ctmask del-set delude dst-pfx
ecn-tcp-remove exist expevents gateway hash-init hashmode helper hl-dec hl-inc hl-set hmark-dport-mask hmark-dst-prefix hmark-mod hmark-offset hmark-proto-mask
hmark-rnd hmark-spi-mask hmark-sport-mask hmark-src-prefix hmark-tuple honeypot label led-always-blink led-delay led-trigger-id local-node log-ip-options log-level
log-prefix log-tcp-options log-tcp-sequence log-uid mask new nflog-group nflog-prefix nflog-range nflog-size nflog-threshold nfmask nodst notrack on-ip on-port
or-mark or-mask or-tos persistent prefix queue-balance queue-bypass queue-cpu-fanout queue-num random random-fully rateest-ewmalog rateest-interval rateest-name
reject-with reset restore restore-mark reuse save-mark selctx set-class set-dscp set-dscp-class set-mac set-mark set-mss set-tos set-xmark shift src-pfx static
strip-options tarpit timeout tname to to-destination to-port to-ports to-source total-nodes tproxy-mark ttl ttl-dec ttl-inc ttl-set type ulog-cprange ulog-nlgroup
ulog-prefix ulog-qthreshold xor-mark xor-tos zone`)

var (
	negation   = regexp.MustCompile(`^(?:!\s*|not(?:\s+|$))`)
	optionName = regexp.MustCompile(`^[A-Za-z0-9][\w-]*$`)
)

// builder turns a state's arguments into a rule. It takes each from those that are left.
type builder struct {
	left  *modules.Map
	words []string
	err   error
}

// take removes the first argument that has one of these names.
func (b *builder) take(names ...string) (v modules.Value, found bool) {
	for _, name := range names {
		if v, found = b.left.Get(name); found {
			b.left.Delete(name)
			break
		}
	}
	return v, found
}

// option adds a flag and its value. A list is joined by commas, and "!" or "not" before the value negates it.
// Some options take several words, so the value is split as a shell would.
func (b *builder) option(flag string, v modules.Value) {
	if v == false {
		return
	}
	var items []string
	negated := false
	for _, item := range value.Listed(v) {
		if item != nil && item != true {
			text := value.Str(item)
			negated = negated || negation.MatchString(text)
			items = append(items, negation.ReplaceAllString(text, ""))
		}
	}
	words, err := shell.Split(strings.Join(items, ","))
	if err != nil {
		b.err = errors.Join(b.err, fmt.Errorf("the value of %s: %w", flag, err))
	}
	b.words = slices.Concat(b.words, client.If(negated, "!"), []string{flag}, words)
}

// text adds an option whose value is one word, whatever it holds.
func (b *builder) text(flag string, v modules.Value) {
	text := value.Str(v)
	if len(text) > 1 && (text[0] == '"' || text[0] == '\'') && text[len(text)-1] == text[0] {
		text = text[1 : len(text)-1]
	}
	b.words = append(b.words, flag, text)
}

func (b *builder) move(flag string, names ...string) {
	if v, found := b.take(names...); found {
		b.option(flag, v)
	}
}

// match loads an extension, once.
func (b *builder) match(name string) {
	for i := 1; i < len(b.words); i++ {
		if b.words[i-1] == "-m" && b.words[i] == name {
			return
		}
	}
	b.words = append(b.words, "-m", name)
}

func (b *builder) matches() {
	// With the match "policy", proto is that match's own option.
	if match, _ := b.left.Get("match"); match != "policy" {
		b.move("-p", "proto")
	}
	b.move("-p", "protocol")
	if matches, found := b.take("match"); found {
		for _, listed := range value.Listed(matches) {
			for _, name := range client.Items(value.Str(listed)) {
				b.option("-m", name)
				if name == "recent" || name == "pknock" || name == "quota2" {
					b.move("--name", "name_")
				}
			}
		}
	}
	if sets, found := b.take("match-set"); found {
		for _, set := range value.Listed(sets) {
			b.words = append(b.words, "-m", "set")
			b.option("--match-set", set)
		}
	}
	if b.left.Has("connstate") {
		b.match("state")
		b.move("--state", "connstate")
	}
	b.move("--dport", "dport")
	b.move("--sport", "sport")
	for _, name := range []string{"dports", "sports"} {
		if b.left.Has(name) {
			if !slices.Contains(b.words, "-p") && !b.left.Has("p") {
				b.err = errors.Join(b.err, fmt.Errorf("%s needs a protocol", name))
			}
			b.match("multiport")
			b.move("--"+name, name)
		}
	}
}

// buildRule returns a rule's words in Salt's order, since iptables takes the same matches in another order for another rule.
func buildRule(arguments *modules.Map) ([]string, error) {
	b := builder{left: modules.MapOf()}
	for key, v := range arguments.All() {
		name := value.Str(key)
		if !optionName.MatchString(name) {
			return nil, fmt.Errorf("%.80q is not an option of iptables", name)
		}
		if name != "state" {
			b.left.Set(name, v)
		}
	}
	b.move("-i", "if")
	b.move("-o", "of")
	b.matches()
	if comment, found := b.take("comment"); found {
		b.match("comment")
		b.text("--comment", comment)
	}
	if set, _ := b.left.Get("set"); value.Truth(set) && set != true {
		b.move("--match-set", "set")
	}
	jump, jumps := b.take("jump", "target", "j")
	for key, v := range b.left.All() {
		if name := value.Str(key); len(name) == 1 {
			b.option("-"+name, v)
		} else if !slices.Contains(targetOptions, name) {
			b.option("--"+name, v)
		}
	}
	if jumps {
		b.text("--jump", jump)
	}
	for key, v := range b.left.All() {
		switch name := value.Str(key); {
		case !slices.Contains(targetOptions, name):
		case strings.HasSuffix(name, "log-prefix"):
			b.text("--"+name, v)
		default:
			b.option("--"+name, v)
		}
	}
	return b.words, errors.Join(b.err, decide.OneLine("the rule", strings.Join(b.words, " "), ""))
}

// display joins words as iptables-save does.
func display(words []string) string {
	shown := slices.Clone(words)
	for i, word := range shown {
		if word == "" || strings.ContainsAny(word, " \t\"'\\") || (i > 0 && words[i-1] == "--comment") {
			shown[i] = `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(word) + `"`
		}
	}
	return strings.Join(shown, " ")
}

// ruleText is a rule that is given as one text.
type ruleText []string

func (r *ruleText) DecodeArg(v modules.Value, _ modules.Origin) (err error) {
	*r, err = shell.Split(value.Str(v))
	return errors.Join(err, decide.OneLine("the rule", strings.Join(*r, " "), ""))
}
