package nftables

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sshplan/sshplan/modules/internal/client"
	"github.com/sshplan/sshplan/modules/internal/decide"
)

// checkValue keeps a value from ending its rule, or its quotes.
func checkValue(text string) error { return decide.OneLine("a value of the rule", text, `;#"{}\`) }

// ruleOptions are the parts of a rule, by the names of iptables, as in Salt.
type ruleOptions struct {
	In            string   `salt:"if" help:"The interface that the packet came in by."`
	Out           string   `salt:"of" help:"The interface that it leaves by."`
	Proto         string   `salt:"proto,alias=protocol" help:"The protocol, such as tcp. Ports need it."`
	ConnState     []string `salt:"connstate" help:"States of the connection, such as new or established."`
	ICMPType      []string `salt:"icmp-type" help:"Types of ICMP, such as echo-request."`
	PacketType    []string `salt:"pkttype" help:"Such as broadcast."`
	Counter       bool     `salt:"counter" help:"Count the packets that get this far in the rule."`
	Source        []string `salt:"saddr,alias=source" help:"Source addresses or networks."`
	Destination   []string `salt:"daddr,alias=destination" help:"Destination addresses or networks."`
	DPort         []string `salt:"dport,alias=dports" help:"Destination ports or ranges."`
	SPort         []string `salt:"sport,alias=sports" help:"Source ports or ranges."`
	Jump          string   `salt:"jump,alias=j,alias=target" help:"A statement such as accept, drop or masquerade, or a chain to jump to."`
	Redirect      string   `salt:"redirect-to,alias=to-port,alias=to-ports" help:"The port to redirect to."`
	ToSource      string   `salt:"to-source" help:"The address for snat."`
	ToDestination string   `salt:"to-destination" help:"The address for dnat."`
	RejectWith    string   `salt:"reject-with" help:"What to answer, such as tcp reset."`
	Comment       string   `salt:"comment" help:"A comment of up to 100 bytes."`
}

var statements = strings.Fields("accept drop reject return continue queue log counter notrack masquerade snat dnat redirect")

// set returns a match on any of the items, or on none of them if the first begins with "!".
func set(selector string, lists ...string) string {
	items := client.Items(lists...)
	if len(items) == 0 {
		return ""
	}
	if first, negated := strings.CutPrefix(items[0], "!"); negated {
		selector, items[0] = selector+" !=", strings.TrimLeft(first, "= ")
	}
	if len(items) == 1 {
		return selector + " " + items[0]
	}
	return selector + " { " + strings.Join(items, ", ") + " }"
}

func interfaces(selector, names string) string {
	return set(selector, interfaceName.ReplaceAllString(names, `"$0"`))
}

func addresses(f family, field string, lists []string) string {
	if f.nft() == "ip6" || strings.Contains(strings.Join(lists, ""), ":") {
		return set("ip6 "+field, lists...)
	}
	return set("ip "+field, lists...)
}

func (o ruleOptions) verdict() string {
	jump := o.Jump
	if slices.Contains(statements, strings.ToLower(jump)) {
		jump = strings.ToLower(jump)
	} else if identifier.MatchString(jump) {
		jump = "jump " + jump
	}
	for _, with := range [][3]string{{"redirect", "to", o.Redirect}, {"snat", "to", o.ToSource}, {"dnat", "to", o.ToDestination}, {"reject", "with", o.RejectWith}} {
		if with[2] != "" {
			// Salt's users write "snat to" as the jump, or leave out one that it would repeat.
			if rest := strings.TrimSuffix(jump, " to"); strings.HasSuffix(rest, with[0]) {
				jump = strings.TrimSuffix(rest, with[0])
			}
			jump += " " + strings.Join(with[:], " ")
		}
	}
	return jump
}

// build returns the rule in nft's language.
func (o ruleOptions) build(f family) (string, error) {
	values := slices.Concat(o.ConnState, o.ICMPType, o.PacketType, o.Source, o.Destination, o.DPort, o.SPort,
		[]string{o.In, o.Out, o.Proto, o.Jump, o.Redirect, o.ToSource, o.ToDestination, o.RejectWith})
	for _, text := range values {
		if err := checkValue(text); err != nil {
			return "", err
		}
	}
	hasPorts, proto, icmp := len(o.DPort)+len(o.SPort) > 0, strings.ToLower(o.Proto), "icmp"
	if f.nft() == "ip6" || proto == "icmpv6" {
		icmp = "icmpv6"
	}
	ports := func(field string, lists []string) string {
		return set(proto+" "+field, strings.ReplaceAll(strings.Join(lists, ","), ":", "-"))
	}
	parts := slices.Concat([]string{interfaces("iifname", o.In), interfaces("oifname", o.Out), set("ct state", strings.ToLower(strings.Join(o.ConnState, ","))),
		set(icmp+" type", o.ICMPType...), set("meta pkttype", o.PacketType...)}, client.If(o.Counter, "counter"),
		[]string{addresses(f, "saddr", o.Source), addresses(f, "daddr", o.Destination), ports("dport", o.DPort), ports("sport", o.SPort)},
		client.If(!hasPorts && len(o.ICMPType) == 0, set("meta l4proto", proto)), []string{o.verdict()})
	rule := strings.Join(strings.Fields(strings.Join(parts, " ")), " ")
	switch {
	case hasPorts && proto == "":
		return "", errors.New("a rule with ports needs proto")
	case rule == "":
		return "", errors.New("the rule is empty")
	case len(o.Comment) > 100:
		return "", errors.New("a rule's comment can have at most 100 bytes")
	}
	return rule, decide.OneLine("the comment", o.Comment, `"`)
}

var (
	interfaceName = regexp.MustCompile(`[^!=, ][^, ]*`)
	commentPart   = regexp.MustCompile(` comment "[^"]*"$`)
	listPart      = regexp.MustCompile(`\{[^{}]*\}|[^\s,]+(?:,[^\s,]+)+`)
	spellings     = strings.NewReplacer(`"`, "", "meta iifname", "iifname", "meta oifname", "oifname")
)

// plain removes what nft may spell otherwise than it was given: quotes, a set's order, and the braces around one element.
func plain(rule string) string {
	rule = listPart.ReplaceAllStringFunc(spellings.Replace(commentPart.ReplaceAllString(rule, "")), func(list string) string {
		return strings.Join(slices.Sorted(slices.Values(client.Items(strings.Trim(list, "{}")))), ",")
	})
	return strings.Join(strings.Fields(rule), " ")
}

// tag marks a rule in its comment. nft rewrites more than plain can undo, such as the names of ports, so the text alone would not always be found again.
func tag(rule string) string { return fmt.Sprintf("plan:%.6x", sha256.Sum256([]byte(plain(rule)))) }

// tagged returns the rule as it is added.
func tagged(rule, comment string) string {
	own := strings.TrimSuffix(strings.TrimPrefix(commentPart.FindString(rule), ` comment "`), `"`)
	return commentPart.ReplaceAllString(rule, "") + ` comment "` + strings.TrimSpace(cmp.Or(comment, own)+" "+tag(rule)) + `"`
}

// handlesOf returns the handles of a rule's copies in a chain, which may be nil.
func (l *listed) handlesOf(rule string) (handles []string) {
	if l == nil {
		return nil
	}
	text, ending := plain(rule), tag(rule)+`"`
	for _, has := range l.rules {
		if strings.HasSuffix(has.text, ending) || plain(has.text) == text {
			handles = append(handles, has.handle)
		}
	}
	return handles
}
