package rollout

import (
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strings"
	"time"
)

// Amount is a number of hosts, or a percentage of them.
type Amount struct {
	number  *big.Rat // exact, since 58% of 50 is 28.999 in floats
	percent bool
}

var amountForm = regexp.MustCompile(`^(\d{1,9}|\d{1,3}(\.\d{1,6})?%)$`)

// ParseAmount reads "N" or "N%".
func ParseAmount(text string) (Amount, error) {
	text = strings.TrimSpace(text)
	digits, percent := strings.CutSuffix(text, "%")
	digits = strings.TrimSpace(digits)
	if percent {
		text = digits + "%"
	}
	if !amountForm.MatchString(text) {
		return Amount{}, fmt.Errorf("%q is not a number of hosts or a percentage, such as 5 or 10%%", text)
	}
	number, _ := new(big.Rat).SetString(digits)
	if percent && number.Cmp(big.NewRat(100, 1)) > 0 {
		return Amount{}, fmt.Errorf("%s is more than 100%%", text)
	}
	return Amount{number: number, percent: percent}, nil
}

// Of returns the amount for so many hosts, rounded down.
func (a Amount) Of(hosts int) int {
	n := a.number
	if a.percent {
		n = new(big.Rat).Mul(n, big.NewRat(int64(hosts), 100))
	}
	return int(new(big.Int).Quo(n.Num(), n.Denom()).Int64())
}

func (a Amount) String() string {
	text := a.number.FloatString(6)
	if text = strings.TrimSuffix(strings.TrimRight(text, "0"), "."); a.percent {
		return text + "%"
	}
	return text
}

// Batch is one size, or a ramp of sizes with holds between them.
type Batch struct {
	sizes []Amount
	Holds []Hold
}

// Hold keeps a wave from starting until the one before it has baked, or somebody approves.
type Hold struct {
	// Wave is the index of the size that comes after the hold.
	Wave int `json:"wave"`
	// Bake is 0 for a pause.
	Bake time.Duration `json:"bake,omitempty"`
}

// ParseBatch reads "5", "10%" or a ramp such as "1,pause,10%,30m,50%".
func ParseBatch(text string) (*Batch, error) {
	batch := &Batch{}
	for part := range strings.SplitSeq(text, ",") {
		part = strings.TrimSpace(part)
		amount, notAmount := ParseAmount(part)
		bake, notSpan := ParseSpan(part)
		switch {
		case notAmount == nil && amount.number.Sign() == 0:
			return nil, fmt.Errorf("a batch of %s would start no host; give a size such as 1 or 10%%", part)
		case notAmount == nil:
			batch.sizes = append(batch.sizes, amount)
		case notSpan == nil || strings.EqualFold(part, "pause"):
			batch.Holds = append(batch.Holds, Hold{Wave: len(batch.sizes), Bake: bake})
		case strings.Contains(text, ","):
			return nil, fmt.Errorf("%w, nor 'pause' or a time such as 30m", notAmount)
		default:
			return nil, notAmount
		}
	}
	if n := len(batch.Holds); n > 0 && batch.Holds[n-1].Wave == len(batch.sizes) {
		return nil, errors.New("a batch must end with the size for the remaining hosts, as in 1,pause,10%")
	}
	return batch, nil
}

// Sizes returns the sizes for so many hosts, or nil without a batch. Each is at least 1.
func (b *Batch) Sizes(hosts int) []int {
	if b == nil {
		return nil
	}
	var sizes []int
	for _, amount := range b.sizes {
		sizes = append(sizes, max(1, amount.Of(hosts)))
	}
	return sizes
}
