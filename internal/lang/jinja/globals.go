package jinja

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
)

func builtinGlobals() map[string]value.Value {
	return map[string]value.Value{
		"range": Define("first, *more", newRange),
		"dict": &dictType{
			construct: Define("*args, **kwargs", func(a Args) value.Value { return update(a, value.NewMap()) }),
			fromKeys:  Define("keys, value=None", fromKeys),
		},
		"namespace": Define("*args, **kwargs", func(a Args) value.Value { return &namespace{update(a, value.NewMap())} }),
		"cycler":    Define("first, *more", func(a Args) value.Value { return &cycler{items: a.Args} }),
		"joiner":    Define("sep=', '", newJoiner),
		"lipsum":    Define("n=5, html=True, min=20, max=100", lipsum),
	}
}

func newRange(a Args) value.Value {
	start, stop, step := 0, a.Int("first"), 1
	more := a.Rest()
	if len(more) > 0 {
		start, stop = stop, asInt(more[0], "the end of a range")
	}
	printed := fmt.Sprintf("range(%d, %d", start, stop)
	if len(more) > 1 {
		step = asInt(more[1], "the step of a range")
	}
	if step == 0 || len(more) > 2 {
		a.Fail("range takes a start, an end and a step that is not zero")
	}
	if step != 1 {
		printed += fmt.Sprint(", ", step)
	}
	// The count is the distance divided by the step, rounded up.
	count := toFloat(negate(arithmetic("//", arithmetic("-", start, stop), step)))
	if count > maxRange {
		a.Fail("Range too big: the limit is %d items", maxRange)
	}
	items := make([]value.Value, int(max(count, 0)))
	a.Spend(2*stepsPerCall + len(items))
	for i := range items {
		items[i] = start + i*step
	}
	return &view{kind: "range", list: value.NewList(items...), printed: printed + ")"}
}

// dictType is the global dict, which can be called and has a method.
type dictType struct{ construct, fromKeys Func }

func (d *dictType) Call(call Call) (value.Value, error) { return d.construct(call) }

func (d *dictType) Attr(name string) (value.Value, bool, error) {
	return d.fromKeys, name == "fromkeys", nil
}

func (d *dictType) TypeName() string { return "type" }

type cycler struct {
	items []value.Value
	place int
}

func (c *cycler) Attr(name string) (value.Value, bool, error) {
	switch name {
	case "current":
		return c.items[c.place], true, nil
	case "next":
		return Define("", func(Args) value.Value {
			item := c.items[c.place]
			c.place = (c.place + 1) % len(c.items)
			return item
		}), true, nil
	case "reset":
		return Define("", func(Args) value.Value {
			c.place = 0
			return nil
		}), true, nil
	}
	return nil, false, nil
}

func (c *cycler) TypeName() string { return "Cycler" }

func newJoiner(a Args) value.Value {
	var next value.Value = ""
	sep := a.Raw("sep")
	return Define("", func(Args) value.Value {
		result := next
		next = sep
		return result
	})
}

func lipsum(a Args) value.Value {
	words := strings.Fields("lorem ipsum dolor sit amet elit sed tempor labore magna aliqua enim minim veniam quis nisi")
	fewest, most := max(a.Int("min"), 1), a.Int("max")
	checkItemCount(product(a.Int("n"), max(fewest, most)))
	var paragraphs []string
	for range a.Int("n") {
		chosen := make([]string, fewest+rand.IntN(max(most, fewest+1)-fewest))
		a.Spend(stepsPerCall + 2*len(chosen))
		for i := range chosen {
			chosen[i] = words[rand.IntN(len(words))]
		}
		paragraphs = append(paragraphs, capitalize(strings.Join(chosen, " "))+".")
	}
	if a.Bool("html") && len(paragraphs) > 0 {
		return markup("<p>" + strings.Join(paragraphs, "</p>\n<p>") + "</p>")
	}
	return strings.Join(paragraphs, "\n\n")
}
