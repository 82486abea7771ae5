package jinja

import (
	"math/big"

	"github.com/sshplan/sshplan/internal/value"
)

// Go cannot recover from running out of stack or memory, so each way to use
// them has a limit. Work is counted in steps instead of time, so that a
// template that renders on an idle machine also renders on a busy one.
const (
	maxText        = 32 << 20  // bytes of a source, a string or the output
	maxTokens      = 1_000_000 // in one file
	maxParseDepth  = 200       // tags and brackets within one another
	maxCallDepth   = 200       // macros, includes and imports within one another
	maxEvalDepth   = 20_000    // expressions within one another, over all calls
	maxRange       = 100_000   // as in Jinja's sandbox
	maxItems       = 1_000_000 // in one list
	maxIntegerBits = 1 << 16
	maxSteps       = 10_000_000

	// A step is about the cost of looking up a variable.
	stepsPerCall     = 8
	stepsPerFile     = 200
	bytesPerStep     = 64 // when bytes are copied or searched
	stepsBetweenAsks = 1 << 14
)

// spend counts work. It does nothing for a function that is called outside a render.
func (r *renderer) spend(steps int) {
	if r != nil {
		if r.steps += steps; r.steps >= r.nextAsk {
			r.askToGoOn()
		}
	}
}

func (r *renderer) askToGoOn() {
	if r.steps > maxSteps {
		failf("the template takes more than %d steps; look for a loop or a macro that does not end", maxSteps)
	}
	check(r.ctx.Err())
	r.nextAsk = r.steps + stepsBetweenAsks
}

// spendOnResult counts and bounds a value that has just been made.
func (r *renderer) spendOnResult(v value.Value) value.Value {
	switch v := v.(type) {
	case string:
		checkTextSize(len(v))
		r.spend(len(v) / bytesPerStep)
	case *big.Int:
		checkIntegerSize(v.BitLen())
		r.spend(v.BitLen() / 4)
	}
	return v
}

// scanned counts the work of going through a text character by character.
func (r *renderer) scanned(text string) string {
	r.spend(1 + len(text)/4)
	return text
}

// spendOnAll counts some steps for each value in v, before that work is done.
func (r *renderer) spendOnAll(v value.Value, steps, depth int) {
	if r == nil || depth > value.MaxDepth {
		return
	}
	r.spend(steps)
	switch v := value.Plain(v).(type) {
	case *big.Int:
		r.spend(v.BitLen() / 4)
	case *namespace:
		r.spendOnAll(v.attributes, steps, depth+1)
	case string:
		r.spend(len(v) / bytesPerStep)
	case *value.List:
		for _, item := range v.Items {
			r.spendOnAll(item, steps, depth+1)
		}
	case *value.Map:
		for _, item := range v.All() {
			r.spendOnAll(item, steps, depth+1)
		}
	}
}

func checkTextSize(bytes int) {
	if bytes > maxText {
		failf("the text is larger than %d MiB", maxText>>20)
	}
}

func checkItemCount(items int) {
	if items > maxItems {
		failf("the list has more than %d items", maxItems)
	}
}

func checkIntegerSize(bits int) {
	if bits > maxIntegerBits {
		failf("the integer has more than %d bits", maxIntegerBits)
	}
}

// product multiplies two sizes, and stays above every limit instead of overflowing.
func product(a, b int) int {
	const beyondLimits = 1 << 30
	if a <= 0 || b <= 0 {
		return 0
	}
	if a > beyondLimits/b {
		return beyondLimits
	}
	return a * b
}
