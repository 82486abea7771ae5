package rollout

import (
	"fmt"
	"math/big"
	"regexp"
	"strings"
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

// Batch is one size, or a ramp of sizes.
type Batch []Amount

// ParseBatch reads "5", "10%" or a ramp such as "1,10%".
func ParseBatch(text string) (Batch, error) {
	var batch Batch
	for part := range strings.SplitSeq(text, ",") {
		amount, err := ParseAmount(part)
		if err != nil {
			return nil, err
		}
		if amount.number.Sign() == 0 {
			return nil, fmt.Errorf("a batch of %s would start no host; give a size such as 1 or 10%%", strings.TrimSpace(part))
		}
		batch = append(batch, amount)
	}
	return batch, nil
}

// Sizes returns the sizes for so many hosts. Each is at least 1.
func (b Batch) Sizes(hosts int) []int {
	var sizes []int
	for _, amount := range b {
		sizes = append(sizes, max(1, amount.Of(hosts)))
	}
	return sizes
}
