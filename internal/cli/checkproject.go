package cli

import "maps"

// rolloutOfRun returns the settings for rollouts in a project file's section for "run", so that
// "check" shows a plan as it would be run. A check is still for all hosts, so it leaves out the limit.
func (r *projectReader) rolloutOfRun() settings {
	flags, _ := r.keysOf("run")
	rollout := maps.Clone(r.sections["run"])
	for name := range rollout {
		if flags[name].Tag.Group != "Rollout" || name == "limit" {
			delete(rollout, name)
		}
	}
	return rollout
}
