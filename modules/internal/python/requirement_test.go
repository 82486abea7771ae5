package python

import "testing"

func TestRequirements(t *testing.T) {
	installed := Versions{"demo-app": "1.10.post1", "odd": "not a version"}
	for text, want := range map[string]Verdict{
		"Demo_App": Met, "demo.app >= 1.9, < 2": Met, "demo-app==1.10.*": Met, "demo-app~=1.2": Met, "demo-app (!=1.10)": Met, "odd": Met,
		"demo-app==1.10": Unmet, "demo-app<1.9": Unmet, "demo-app>=2.0RC1": Unmet, "other": Unmet,
		"demo-app[tls]": OnlyPipKnows, `other; python_version < "3"`: OnlyPipKnows, "demo-app @ https://a.test/a.whl": OnlyPipKnows,
		"git+https://a.test/a#egg=demo-app": OnlyPipKnows, "/srv/app": OnlyPipKnows, "a-1-py3-none-any.whl": OnlyPipKnows, "odd>1": OnlyPipKnows,
	} {
		if r, err := ParseRequirement(text); err != nil || r.In(installed) != want {
			t.Errorf("%s: got %v (%v), want %v", text, r.In(installed), err, want)
		}
	}
	for _, text := range []string{"", "--index-url=http://a.test/", "a=1", "a>1,=2", "a==x y", "two words"} {
		if _, err := ParseRequirement(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func FuzzRequirement(f *testing.F) {
	for _, seed := range []string{"a>=1,<2", "a[b]==1.*; c", "a===1", "a~=1.0a1", "git+https://u:p@a.test#egg=a"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if r, err := ParseRequirement(text); err == nil && (r.Text[0] == '-' || (r.In(Versions{"a": "1.0"}) == Met && Canonical(r.Name) != "a")) {
			t.Errorf("%q gives %+v", text, r)
		}
	})
}
