package saltjinja

import (
	"slices"

	"github.com/sshplan/sshplan/internal/lang/jinja"
	"github.com/sshplan/sshplan/internal/value"
)

// combinationFilters are those that Salt takes from Python's itertools.
func combinationFilters() table {
	return table{
		"zip": jinja.Define("*iterables", func(a jinja.Args) value.Value { return zip(a, slices.Min, nil) }),
		"zip_longest": jinja.Define("*iterables, **kwargs", func(a jinja.Args) value.Value {
			return zip(a, slices.Max, keywords(a, "fillvalue", nil)[0])
		}),
		"compress": jinja.Define("data, selectors", compress),
		"product":  jinja.Define("*iterables, **kwargs", product),

		"permutations": selection(func(chosen []int, next int) bool { return !slices.Contains(chosen, next) }),
		"combinations": selection(func(chosen []int, next int) bool { return len(chosen) == 0 || next > chosen[len(chosen)-1] }),

		"combinations_with_replacement": selection(func(chosen []int, next int) bool {
			return len(chosen) == 0 || next >= chosen[len(chosen)-1]
		}),
	}
}

// keywords returns the arguments that can only be given by name. It takes names and defaults by turns.
func keywords(a jinja.Args, namesAndDefaults ...value.Value) []value.Value {
	known := value.MapOf(namesAndDefaults...)
	for name, v := range a.Kwargs.All() {
		if !known.Has(name) {
			a.Fail("unexpected keyword argument %s", value.Repr(name))
		}
		known.Set(name, v)
	}
	var values []value.Value
	for _, v := range known.All() {
		values = append(values, v)
	}
	return values
}

func pools(a jinja.Args) (all [][]value.Value) {
	for _, iterable := range a.Rest() {
		all = append(all, a.ItemsOf(iterable))
	}
	return all
}

func zip(a jinja.Args, pickLength func([]int) int, fill value.Value) value.Value {
	columns, rows := pools(a), value.NewList()
	lengths := make([]int, len(columns))
	for i, column := range columns {
		lengths[i] = len(column)
	}
	for i := range pickLength(lengths) {
		row := value.NewTuple()
		for _, column := range columns {
			if i < len(column) {
				a.Append(row, column[i])
			} else {
				a.Append(row, fill)
			}
		}
		a.Append(rows, row)
	}
	return rows
}

func compress(a jinja.Args) value.Value {
	data, selectors, kept := a.Items("data"), a.Items("selectors"), value.NewList()
	for i := range min(len(data), len(selectors)) {
		if a.Truth(selectors[i]) {
			a.Append(kept, data[i])
		}
	}
	return kept
}

const maxTupleLength = 1000

func repeated(a jinja.Args, pools [][]value.Value, times value.Value) [][]value.Value {
	n, ok := times.(int)
	if !ok || n < 0 || n > maxTupleLength || n*len(pools) > maxTupleLength {
		a.Fail("the length of each tuple must be a number from 0 to %d", maxTupleLength)
	}
	return slices.Repeat(pools, n)
}

func product(a jinja.Args) value.Value {
	return tuples(a, repeated(a, pools(a), keywords(a, "repeat", 1)[0]), func([]int, int) bool { return true })
}

func selection(allowed func(chosen []int, next int) bool) jinja.Func {
	return jinja.Define("iterable, r=None", func(a jinja.Args) value.Value {
		pool, length := a.Items("iterable"), a.Get("r")
		if length == nil {
			length = len(pool)
		}
		return tuples(a, repeated(a, [][]value.Value{pool}, length), allowed)
	})
}

// tuples lists the ways to take one item from each pool, given which places may follow which.
func tuples(a jinja.Args, pools [][]value.Value, allowed func(chosen []int, next int) bool) value.Value {
	all := value.NewList()
	var extend func(chosen []int)
	extend = func(chosen []int) {
		if len(chosen) == len(pools) {
			tuple := value.NewTuple()
			for i, place := range chosen {
				a.Append(tuple, pools[i][place])
			}
			a.Append(all, tuple)
			return
		}
		for next := range pools[len(chosen)] {
			if a.Spend(1 + len(chosen)/16); allowed(chosen, next) {
				extend(append(chosen, next))
			}
		}
	}
	extend(make([]int, 0, len(pools)))
	return all
}
