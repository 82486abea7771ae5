package record

import (
	"maps"
	"slices"

	"github.com/sshplan/sshplan/internal/engine/lock"
	"github.com/sshplan/sshplan/internal/lang/sls"
	"github.com/sshplan/sshplan/internal/project"
)

const importKey = "import"

// Import says that the job was handed over.
type Import struct {
	// From and To are the operators.
	From string    `json:"from"`
	To   string    `json:"to"`
	Copy lock.Copy `json:"copy"`
	// Move is how the paths of all earlier entries have changed.
	Move project.Move `json:"move"`
}

// LastImport returns the latest, or the zero Import for a job that was never handed over.
func (j *Job) LastImport() Import {
	latest, _ := last[Import](j.tape, importKey)
	return latest
}

// SaveImport records a handover.
func (j *Job) SaveImport(i Import) { j.tape.save(importKey, i) }

// Sources returns each file that the job has read, as it was last seen, by the path that it has now.
func (j *Job) Sources() map[string]sls.Read {
	imports, latest := all[Import](j.tape, importKey), map[string]sls.Read{}
	for _, e := range j.tape.loaded.byKey[sourceKey] {
		source := decode[sls.Read](j.tape, e)
		for i, saved := range j.tape.loaded.byKey[importKey] {
			if saved.at > e.at {
				source.Path = imports[i].Move.Path(source.Path)
			}
		}
		latest[source.Path] = source
	}
	return latest
}

// Hosts returns those of all rollouts so far, sorted.
func (j *Job) Hosts() []string {
	hosts := map[string]bool{}
	for _, key := range j.tape.keysUnder(rolloutKey) {
		fixed, _ := last[Hosts](j.tape, key)
		for _, id := range fixed.IDs {
			hosts[id] = true
		}
	}
	return slices.Sorted(maps.Keys(hosts))
}
