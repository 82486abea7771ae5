package jinja

import (
	"html"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/sshplan/sshplan/internal/value"
)

func webFilters() map[string]Func {
	return map[string]Func{
		"safe":        Define("value", func(a Args) value.Value { return markup(a.Str("value")) }),
		"escape":      Define("value", func(a Args) value.Value { return a.r.escape(a.Raw("value")) }),
		"forceescape": Define("value", func(a Args) value.Value { return a.r.escape(a.Str("value")) }),
		"striptags":   Define("value", stripTags),
		"urlencode":   Define("value", urlEncode),
		"urlize":      Define("value, trim_url_limit=None, nofollow=False, target=None, rel=None", urlize),
		"xmlattr":     Define("d, autospace=True", xmlAttributes),
		"tojson": Define("value, indent=None", func(a Args) value.Value {
			return markup(HTMLSafeJSON(a.JSON(value.JSONOptions{SortKeys: true, ASCII: true})))
		}),
	}
}

// JSON is Python's json.dumps of the argument "value", laid out by the argument "indent".
func (a Args) JSON(o value.JSONOptions) string {
	if o.Python = true; a.Get("indent") != nil {
		if o.Indent = a.Int("indent"); o.Indent == 0 {
			o.Indent = -1
		}
	}
	a.SpendOn(a.Raw("value"))
	return a.r.printed(string(must(value.AppendJSON(nil, a.Get("value"), o))))
}

var htmlInJSON = strings.NewReplacer("<", `\u003c`, ">", `\u003e`, "&", `\u0026`, "'", `\u0027`)

// HTMLSafeJSON escapes the characters of a JSON text that mean something in HTML.
func HTMLSafeJSON(text string) string { return htmlInJSON.Replace(text) }

func (r *renderer) escape(v value.Value) markup {
	if escaped, ok := v.(markup); ok {
		return escaped
	}
	return markup(r.printed(html.EscapeString(r.str(v))))
}

var (
	htmlTag = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?s)<!--.*?-->|<.*?>`) })
	// link matches a word: punctuation, an address for the web or for mail, punctuation.
	link = sync.OnceValue(func() *regexp.Regexp {
		const web = `(?:https?://|www\.)\S+?|(?:[\w%-]+\.)+(?:com|net|int|edu|gov|org|info|mil)(?:[:/?#]\S*?)?`
		return regexp.MustCompile(`(?i)^((?:\(|&lt;)*)(?:(` + web + `)|(?:mailto:)?([^\s:]+@\w[\w.-]*\.\w+))((?:[).,]|&gt;)*)$`)
	})
)

func stripTags(a Args) value.Value {
	text := a.Str("value")
	a.Spend(4 * len(text))
	return html.UnescapeString(strings.Join(strings.Fields(htmlTag().ReplaceAllString(text, "")), " "))
}

func urlEncode(a Args) value.Value {
	v := a.Get("value")
	if !isContainer(v) {
		return strings.NewReplacer("+", "%20", "%2F", "/").Replace(url.QueryEscape(a.Str("value")))
	}
	if m, ok := v.(*value.Map); ok {
		v = a.r.pairs(m)
	}
	return a.r.join(a.ItemsOf(v), "&", func(item value.Value) string {
		pair := a.ItemsOf(item)
		if len(pair) != 2 {
			a.Fail("each item must be a key and a value")
		}
		return url.QueryEscape(a.r.str(pair[0])) + "=" + url.QueryEscape(a.r.str(pair[1]))
	})
}

func urlize(a Args) value.Value {
	var out strings.Builder
	attributes := linkAttributes(a)
	for rest := string(a.r.escape(a.Raw("value"))); rest != ""; {
		word, after, _ := cutSpace(rest)
		rest = trimLeftSpace(after)
		a.Spend(stepsPerCall * len(word))
		if parts := link().FindStringSubmatch(word); parts != nil {
			word = parts[1] + anchor(a, parts[2], parts[3], attributes) + parts[4]
		}
		out.WriteString(word + after[:len(after)-len(rest)])
		checkTextSize(out.Len())
	}
	return out.String()
}

func linkAttributes(a Args) string {
	relations := []string{"noopener"}
	if a.Bool("nofollow") {
		relations = append(relations, "nofollow")
	}
	if a.Bool("rel") {
		relations = append(relations, strings.Fields(a.Text("rel"))...)
	}
	slices.Sort(relations)
	attributes := ` rel="` + html.EscapeString(strings.Join(slices.Compact(relations), " ")) + `"`
	if a.Bool("target") {
		attributes += ` target="` + html.EscapeString(a.Text("target")) + `"`
	}
	return attributes
}

func anchor(a Args, address, mailbox, attributes string) string {
	if mailbox != "" {
		return `<a href="mailto:` + mailbox + `">` + mailbox + "</a>"
	}
	label := address
	if limit := a.Get("trim_url_limit"); limit != nil && a.r.length(label) > a.Int("trim_url_limit") {
		label = string(sliceOf([]rune(label), nil, limit, nil)) + "..."
	}
	if !strings.HasPrefix(address, "http://") && !strings.HasPrefix(address, "https://") {
		address = "https://" + address
	}
	return `<a href="` + address + `"` + attributes + ">" + label + "</a>"
}

func xmlAttributes(a Args) value.Value {
	var out strings.Builder
	for key, v := range a.Map("d").All() {
		if a.Spend(stepsPerCall); v == nil || isUndefined(v) {
			continue
		}
		if strings.ContainsAny(a.r.str(key), " \t\n\r\f\v/>=") {
			a.Fail("Invalid character in attribute name: %s", value.Repr(key))
		}
		out.WriteString(" " + string(a.r.escape(key)) + `="` + string(a.r.escape(v)) + `"`)
	}
	if a.Bool("autospace") {
		return markup(out.String())
	}
	return markup(strings.TrimPrefix(out.String(), " "))
}
