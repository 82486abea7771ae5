package result_test

import (
	"encoding/json"
	"math"
	"math/big"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sshplan/sshplan/internal/result"
	"github.com/sshplan/sshplan/internal/result/resulttest"
	_ "github.com/sshplan/sshplan/internal/tests/seeded"
	"github.com/sshplan/sshplan/internal/value"
)

func values(depth int) *rapid.Generator[value.Value] {
	scalars := rapid.OneOf(
		rapid.SampledFrom([]value.Value{
			nil, true, 1.0, 1e22, math.Copysign(0, -1), math.NaN(), math.Inf(-1), new(big.Int).Lsh(big.NewInt(1), 70),
			"$plan:tuple", "$plan:key:1", "$plan:base64:!", "1", resulttest.Hostile,
		}),
		rapid.Int().AsAny(), rapid.Float64().AsAny(), rapid.String().AsAny(),
		rapid.Map(rapid.SliceOf(rapid.Byte()), func(b []byte) value.Value { return string(b) }),
	)
	if depth == 0 {
		return scalars
	}
	return rapid.OneOf(scalars, rapid.Custom(func(t *rapid.T) value.Value {
		items := rapid.SliceOfN(values(depth-1), 0, 4).Draw(t, "items")
		if rapid.Bool().Draw(t, "list") {
			return &value.List{Items: items, Tuple: rapid.Bool().Draw(t, "tuple")}
		}
		m := value.NewMap()
		for _, item := range items {
			m.Set(scalars.Draw(t, "key"), item)
		}
		return m
	}))
}

func roundTrip[T any](t rapid.TB, in T) (out T) {
	data, err := json.Marshal(in)
	if err == nil {
		err = json.Unmarshal(data, &out)
	}
	if err != nil {
		t.Fatalf("%v in %s", err, data)
	}
	return out
}

func TestValuesSurviveJSON(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		v := values(3).Draw(t, "value")
		got := roundTrip(t, result.FromValue("h", "f", v, 0)).Data
		if value.Repr(got) != value.Repr(v) {
			t.Fatalf("got %s, want %s", value.Repr(got), value.Repr(v))
		}
		if text, ok := v.(string); ok && (got != v || roundTrip(t, result.Event{Text: text}).Text != text) {
			t.Fatalf("the bytes of %q changed", text)
		}
	})
}

func TestEventsSurviveJSON(t *testing.T) {
	flagged := bad
	flagged.NotRun, flagged.SkipWatch, flagged.Invalid, flagged.JID = true, true, true, resulttest.StepJID
	for _, e := range append(resulttest.Patch(5, 2).Events, resulttest.Attack().EndStep("1", flagged).Events...) {
		got := roundTrip(t, e)
		// The zone that is read back is the machine's own if that has the same offset.
		if _, offset := got.Time.Zone(); !got.Time.Equal(e.Time) || offset != 3600 {
			t.Fatalf("time %v, want %v", got.Time, e.Time)
		}
		same := reflect.DeepEqual(got.Job, e.Job) && got.Text == e.Text && got.Host == e.Host && got.Count == e.Count &&
			(e.State == nil || value.Equal(got.State.Value(), e.State.Value())) &&
			(e.Return == nil || (got.Return.Cause == e.Return.Cause && value.Equal(got.Return.Value(), e.Return.Value()))) &&
			(e.Rollout == nil || (reflect.DeepEqual(got.Rollout.Hosts, e.Rollout.Hosts) && got.Rollout.Name == e.Rollout.Name))
		if !same {
			t.Errorf("got %+v, want %+v", got, e)
		}
	}
}

func TestValueThatHoldsItselfIsRefused(t *testing.T) {
	loop := value.NewList()
	loop.Append(loop)
	if _, err := json.Marshal(result.Exact{Value: loop}); err == nil {
		t.Error("no error")
	}
}

func FuzzEvent(f *testing.F) {
	for _, e := range resulttest.Attack().Events {
		data, _ := json.Marshal(e)
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var e result.Event
		if json.Unmarshal(data, &e) != nil {
			return
		}
		report := resulttest.Begin(result.Job{Command: "run"}).Rollout(resulttest.StepJID, result.Rollout{Hosts: []string{"c"}}).Report()
		report.Add(e)
		if report.ExitStatus() == 0 && e.Kind != result.JobFinished {
			t.Errorf("a job that has not finished succeeded after %s", data)
		}
	})
}

func TestMaskedReachesEveryText(t *testing.T) {
	hide := func(s string) string { return strings.ReplaceAll(s, "owned", "***") }
	for _, e := range resulttest.Attack().Events {
		before, _ := json.Marshal(e)
		masked, changed := e.Masked(hide)
		if after, _ := json.Marshal(e); string(after) != string(before) {
			t.Fatalf("the event itself changed: %s", after)
		}
		if masked.Host != e.Host || changed == reflect.DeepEqual(masked, e) {
			t.Errorf("%s: host %q, changed %v", e.Kind, masked.Host, changed)
		}
		shown := value.NewList(masked.Text)
		if masked.State != nil {
			shown.Append(masked.State.Key())
			shown.Append(masked.State.Value())
		}
		if masked.Return != nil {
			shown.Append(masked.Return.Cause)
			shown.Append(masked.Return.Value())
		}
		if text := strings.ReplaceAll(value.Repr(shown), value.Repr("h"+resulttest.Hostile), "HOST"); strings.Contains(text, "owned") {
			t.Errorf("%s: %s", e.Kind, text)
		}
	}
}

func TestMaskedNumbersAndKeys(t *testing.T) {
	ret := result.FromValue("h", "f", value.MapOf("kept", 1, "secret1", 123456, "secret2", value.NewTuple(2.5)), 0)
	masked, _ := result.Event{Return: &ret}.Masked(strings.NewReplacer("secret1", "*", "secret2", "*", "123456", "#").Replace)
	if got, want := value.Repr(masked.Return.Data), "{'kept': 1, '*': '#', '* (3)': (2.5,)}"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
