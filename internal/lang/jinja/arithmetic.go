package jinja

import (
	"math"
	"math/big"

	"github.com/sshplan/sshplan/internal/value"
)

// number returns v as an int, a *big.Int or a float64, and nil if it is no number.
func number(v value.Value) value.Value {
	switch n := v.(type) {
	case int, float64, *big.Int:
		return v
	case bool:
		if n {
			return 1
		}
		return 0
	}
	return nil
}

func isFloat(v value.Value) bool {
	_, ok := v.(float64)
	return ok
}

func toFloat(n value.Value) float64 {
	switch n := n.(type) {
	case int:
		return float64(n)
	case float64:
		return n
	}
	f, _ := new(big.Float).SetInt(toBig(n)).Float64()
	if math.IsInf(f, 0) {
		failf("int too large to convert to float")
	}
	return f
}

// toBig drops a float's fraction.
func toBig(n value.Value) *big.Int {
	switch n := n.(type) {
	case *big.Int:
		return n
	case int:
		return big.NewInt(int64(n))
	}
	f := toFloat(n)
	if math.IsNaN(f) || math.IsInf(f, 0) {
		failf("cannot convert float %s to integer", value.Repr(f))
	}
	whole, _ := big.NewFloat(f).Int(nil)
	return whole
}

func negate(n value.Value) value.Value {
	if f, ok := n.(float64); ok {
		return -f
	}
	return arithmetic("-", 0, n)
}

func isNegative(n value.Value) bool {
	if f, ok := n.(float64); ok {
		return math.Signbit(f) && !math.IsNaN(f)
	}
	return toBig(n).Sign() < 0
}

func absolute(n value.Value) value.Value {
	if isNegative(n) {
		return negate(n)
	}
	return n
}

func arithmetic(operator string, a, b value.Value) value.Value {
	if (operator[0] == '/' || operator == "%") && !value.Truth(b) {
		failf("division by zero")
	}
	if isFloat(a) || isFloat(b) || operator == "/" || (operator == "**" && isNegative(b)) {
		return floatArithmetic(operator, toFloat(a), toFloat(b))
	}
	x, xIsInt := a.(int)
	y, yIsInt := b.(int)
	if xIsInt && yIsInt && operator != "**" && isSmall(x) && isSmall(y) {
		if result := smallArithmetic(operator, int64(x), int64(y)); int64(int(result)) == result {
			return int(result)
		}
	}
	return value.Integer(bigArithmetic(operator, toBig(a), toBig(b)))
}

// isSmall reports whether no operation on two such integers overflows 64 bits.
func isSmall(n int) bool { return n == int(int32(n)) }

func smallArithmetic(operator string, x, y int64) int64 {
	switch operator {
	case "+":
		return x + y
	case "-":
		return x - y
	case "*":
		return x * y
	}
	quotient, remainder := x/y, x%y
	if remainder != 0 && remainder < 0 != (y < 0) {
		quotient, remainder = quotient-1, remainder+y
	}
	if operator == "%" {
		return remainder
	}
	return quotient
}

func bigArithmetic(operator string, x, y *big.Int) *big.Int {
	result := new(big.Int)
	switch operator {
	case "+":
		return result.Add(x, y)
	case "-":
		return result.Sub(x, y)
	case "*":
		return result.Mul(x, y)
	case "**":
		checkIntegerSize(product(x.BitLen()-1, int(min(toFloat(y), maxIntegerBits+1))))
		return result.Exp(x, y, nil)
	}
	quotient, remainder := result.QuoRem(x, y, new(big.Int))
	if remainder.Sign() != 0 && remainder.Sign() != y.Sign() {
		quotient.Sub(quotient, big.NewInt(1))
		remainder.Add(remainder, y)
	}
	if operator == "%" {
		return remainder
	}
	return quotient
}

func floatArithmetic(operator string, x, y float64) float64 {
	switch operator {
	case "+":
		return x + y
	case "-":
		return x - y
	case "*":
		return x * y
	case "/":
		return x / y
	case "**":
		result := math.Pow(x, y)
		if math.IsNaN(result) || math.IsInf(result, 0) {
			failf("%s ** %s has no finite real result", value.Repr(x), value.Repr(y))
		}
		return result
	}
	remainder := math.Mod(x, y)
	if remainder == 0 {
		remainder = math.Copysign(0, y)
	} else if remainder < 0 != (y < 0) {
		remainder += y
	}
	if operator == "%" {
		return remainder
	}
	return math.Round((x - remainder) / y)
}
