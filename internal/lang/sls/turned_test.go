package sls

import "testing"

func TestStatesThatPointToOneFileShareTheirRequisites(t *testing.T) {
	compiled := newProject(t, `
include: [base]
a: {test.nop: [require_in: [sls: base]]}
b: {test.nop: [require_in: [sls: base], names: [b1, b2]]}
c: {test.nop: [require_in: [sls: base], watch_in: [test: x]]}
d: {test.nop: [require_in: [test: x, sls: none]]}
e: {test.nop: [require_in: [sls: base]]}
f: {test.nop: [require_in: [sls: base, test: '[xz]']]}
-- base.sls --
x: test.nop
z: test.nop`).compile(t, "main")
	same(t, outline(compiled), "x require(test:a) require(test:b) require(test:c) watch(test:c) require(test:d) require(test:e) require(test:f); "+
		"z require(test:a) require(test:b) require(test:c) require(test:e) require(test:f); a; b1; b2; c; d; e; f")
	if own := compiled.States[1].Requisites; len(own) != 3 {
		t.Errorf("want one requisite for a, b and c, and one each for e and f: %v", own)
	}
}
