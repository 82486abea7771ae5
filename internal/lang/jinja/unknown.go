package jinja

import (
	"context"
	"regexp"
	"strconv"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
)

// unknownMark begins the text that stands for a value which only a host could give. Being plain
// text that needs no quotes, such a value stays unknown on its way through YAML and pillar.
const unknownMark = "OnlyTheHostKnows"

var (
	unknownText = regexp.MustCompile(unknownMark + `\d+x`)
	unknownLine = regexp.MustCompile(`(?m)^[ \t]*` + unknownText.String() + `[ \t]*$`)
)

// Unknowns lets templates be rendered without their host. An expression that fails with
// diag.ErrNeedsHost has an unknown value, as has all that is made of it, and the render goes on.
// One value serves all the files of one compilation, and is not for concurrent use.
type Unknowns struct {
	// Otherwise makes the other guess where the output depends on an unknown value: the
	// last branch of an if instead of the first, and no line for a value that stands alone on one.
	Otherwise bool
	// Origins are the places at which a host was needed.
	Origins []value.Origin
	// Doubts are the faults that a host's answers may avoid.
	Doubts []*Error
	// Opaque is set once data or states are missing of which not even the names are known.
	Opaque bool

	count   int
	printed []value.Origin
	skipped strings.Builder // what the branches that were not kept have written
}

type unknownsKey struct{}

// WithUnknowns returns a context in which Render does without a host, and notes in u what that took.
func WithUnknowns(ctx context.Context, u *Unknowns) context.Context {
	return context.WithValue(ctx, unknownsKey{}, u)
}

// UnknownsOf returns what WithUnknowns was given, or nil.
func UnknownsOf(ctx context.Context) *Unknowns {
	u, _ := ctx.Value(unknownsKey{}).(*Unknowns)
	return u
}

// New returns an unknown value. Each differs from the others, as they may become keys of one map.
func (u *Unknowns) New() string {
	u.count++
	return unknownMark + strconv.Itoa(u.count) + "x"
}

// NeededAt notes a place at which a host was needed.
func (u *Unknowns) NeededAt(at value.Origin) { u.Origins = append(u.Origins, at) }

// MayHave reports whether a key or an ID that is missing might be there with a host's answers.
func (u *Unknowns) MayHave(name string) bool {
	if u.Opaque || u.skipped.Len() == 0 {
		return u.Opaque
	}
	found, _ := regexp.MatchString(`(?:^|\W)(?:include:|`+regexp.QuoteMeta(name)+`(?:$|\W))`, u.skipped.String())
	return found
}

// PrintedNear reports whether an unknown value was written within some lines of a place. Line 0 is the whole file.
func (u *Unknowns) PrintedNear(at value.Origin, lines int) bool {
	for _, printed := range u.printed {
		if printed.File == at.File && (at.Line == 0 || max(printed.Line-at.Line, at.Line-printed.Line) <= lines) {
			return true
		}
	}
	return false
}

// IsUnknown reports whether v is a text with an unknown part.
func IsUnknown(v value.Value) bool {
	text, isText := value.Plain(v).(string)
	return isText && strings.Contains(text, unknownMark)
}

// HoldsUnknown reports whether something in v is unknown.
func HoldsUnknown(v value.Value) bool {
	remaining := maxItems
	return holdsUnknown(v, 0, &remaining)
}

func holdsUnknown(v value.Value, depth int, remaining *int) bool {
	if *remaining--; *remaining < 0 || depth > value.MaxDepth { // a template can make a list that holds itself
		return false
	}
	switch v := value.Plain(v).(type) {
	case *value.List:
		for _, item := range v.Items {
			if holdsUnknown(item, depth+1, remaining) {
				return true
			}
		}
	case *value.Map:
		for key, item := range v.All() {
			if IsUnknown(key) || holdsUnknown(item, depth+1, remaining) {
				return true
			}
		}
	}
	return IsUnknown(v)
}

// ShowUnknowns words the unknown values in a message.
func ShowUnknowns(message string) string { return unknownText.ReplaceAllString(message, "<unknown>") }

// MissingKey returns the name of the key or attribute whose lack err comes from, or "".
func MissingKey(err error) string {
	if u := undefinedIn(err); u != nil && IsMissingAttribute(err) {
		return value.Str(u.key)
	}
	return ""
}

// Place returns where a call is written.
func (c Call) Place() value.Origin { return c.r.here() }

// MayBe reports whether a text with unknown parts might turn out to be another.
func MayBe(text, other string) bool {
	known := unknownText.Split(text, -1)
	return len(known) > 1 && strings.HasPrefix(other, known[0]) && strings.HasSuffix(other, known[len(known)-1])
}
