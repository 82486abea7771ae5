package undo

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/sshplan/sshplan/internal/text/shell"
)

// Store writes the scripts that work on what a host keeps for one job.
type Store struct{ JID string }

// Label names the state, or the function, that has changed a thing. It holds no secret.
type Label struct {
	Function string `json:"function"`
	ID       string `json:"id,omitempty"`
	Name     string `json:"name,omitempty"`
	SLS      string `json:"sls,omitempty"`
	// Key is a digest of the state's key.
	Key string `json:"key,omitempty"`
	// HasSecret is set if a thing's subject or data holds one.
	HasSecret bool `json:"has_secret,omitempty"`
}

// Call is one call of a state or function.
type Call struct {
	// Run is the JID of its rollout, and ID the same in every process of the job.
	Run, ID string
	Label   Label
}

// Digest returns a short name for a list of texts.
func Digest(parts ...string) string {
	return fmt.Sprintf("%.10x", sha256.Sum256([]byte(strings.Join(parts, "\x00"))))
}

// Key names the entries of a thing. To keep it again under that key does nothing.
func (c Call) Key(t Thing) string { return Digest(c.ID, t.Kind.Name, t.Subject, t.Data) }

func (k *Kind) flags() string {
	flags := "-"
	for _, flag := range []struct {
		letter string
		on     bool
	}{{"a", k.Alone}, {"o", k.Once}, {"l", k.Last}, {"n", k == note}, {"p", k == files}} {
		if flag.on {
			flags += flag.letter
		}
	}
	return flags
}

func (s Store) open() string { return storeScript.With(shell.Vars{"undo_jid": s.JID}) }

// Locate returns sh that sets $undo_job to the job's folder, which may not exist.
func (s Store) Locate() string { return s.open() }

func (s Store) keeping(c Call) string {
	label, _ := json.Marshal(c.Label) // it has only strings
	return s.open() + keepScript.With(shell.Vars{
		"undo_run": c.Run, "undo_call": Digest(c.ID), "undo_label": base64.StdEncoding.EncodeToString(label),
		"undo_max": strconv.Itoa(MaxSize >> 10), "undo_reserve": strconv.Itoa(Reserve >> 10), "undo_minutes": strconv.Itoa(int(MaxAge.Minutes())),
	})
}

// keepAll has one subshell for each series of things of one kind.
func (c Call) keepAll(things []Thing) string {
	var script strings.Builder
	for i, t := range things {
		if i == 0 || t.Kind != things[i-1].Kind {
			script.WriteString("(" + shell.Join("undo_use", Digest(t.Kind.Script), t.Kind.flags(), strings.Join(strings.Fields(t.Kind.Name), "-"), t.Kind.Script+"\n:") + "\n")
		}
		script.WriteString(shell.Join("undo_keep", c.Key(t), t.Subject, t.Data) + "\n")
		if i == len(things)-1 || t.Kind != things[i+1].Kind {
			script.WriteString(") || exit\n")
		}
	}
	return script.String()
}

// Keep keeps all of the things or none, and is safe to repeat. A session's first must say so.
func (s Store) Keep(c Call, things []Thing, isFirst bool) string {
	return s.keeping(c) + shell.Join("undo_begin", shell.Flag(isFirst)) + "\n" + c.keepAll(things) + "undo_commit\n"
}

// Check changes nothing. It fails if Keep would, and prints a line for each part that could not be put back.
func (s Store) Check(things []Thing) string {
	return s.keeping(Call{}) + "undo_begin_dry\n" + Call{}.keepAll(things)
}

// Seal notes how a call has left the things that have those keys.
func (s Store) Seal(keys []string) string {
	return s.keeping(Call{}) + "undo_seal_keys " + shell.Join(keys...) + "\n"
}

// MarkForeign notes which things others have changed since the job was last at work. [Store.Reseal] passes over those.
func (s Store) MarkForeign() string {
	return s.keeping(Call{}) + "umask 077; undo_each undo_mark_foreign\n"
}

// Reseal notes how a run has left all things.
func (s Store) Reseal() string { return s.keeping(Call{}) + "umask 077; undo_each undo_reseal\n" }

func (s Store) restoring(run, by string) string {
	return s.open() + restoreScript.With(shell.Vars{"undo_only": run, "undo_by": by})
}

// Survey changes nothing, and prints what [ParseSurvey] reads: the entries of one rollout or, for "", of all.
func (s Store) Survey(run string) string { return s.restoring(run, "") + "undo_survey\n" }

// Alone needs no controller. It puts back those things of one rollout that a host may by itself, newest first, and then
// those that come last. It prints a line for each entry: an [Outcome] or "stays", the kind, the subject, and perhaps why.
// by says who did it. The script fails unless all that it may put back is back, and is safe to repeat.
func (s Store) Alone(run, by string) string { return s.restoring(run, by) + "undo_alone\n" }

// IsThere prints the job's folder, if the host has it.
func (s Store) IsThere() string {
	return s.open() + `[ ! -d "$undo_job" ] || printf %s "$undo_job"` + "\n"
}

// Forget removes all that is kept.
func (s Store) Forget() string {
	return s.open() + `undo_remove "$undo_job" || exit; rmdir "$undo_root" 2>/dev/null || :` + "\n"
}
