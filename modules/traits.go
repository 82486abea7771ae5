package modules

import "strings"

// Traits tell the engine how it may use a module's functions and states. The
// zero value is right for a module that works on a host.
type Traits struct {
	// Version is raised when a state or function comes to ask other probes, or to
	// do other actions, for the same arguments. A call that was left half done
	// under another version is then refused at resume, and not misread.
	Version int
	// NeedsNoHost: it touches no machine, so a plan may use it.
	NeedsNoHost bool
	// SendsRequests: it only talks to a server, so plans and pillar may use it on the controller.
	SendsRequests bool
	// RunsCommands: it runs the user's commands, on the controller only with the operator's leave.
	RunsCommands bool
	// EditsFiles: it only reads and writes files, which a plan may do on the controller with the operator's leave.
	EditsFiles bool
	// CallsFunctions: it is a state that only calls the functions that its arguments name.
	CallsFunctions bool
	// ReturnsSecrets: all that it returns is kept out of the job's events.
	ReturnsSecrets bool
	// Encodes: what it returns is made of its arguments, so what it makes of a secret is a secret.
	Encodes bool
	// UsersCode: it may do anything when it is called, so it is never called ahead of time, or together with another.
	UsersCode bool
}

// SetTraits gives traits to all functions and states of a module, such as "cmd".
func (r *Registry) SetTraits(module string, traits Traits) { r.traits[module] = traits }

// Traits returns those of a function or state, such as "cmd.run".
func (r *Registry) Traits(name string) Traits {
	module, _, _ := strings.Cut(name, ".")
	traits := r.traits[module]
	if r.custom[name] {
		return Traits{UsersCode: true, RunsCommands: true, ReturnsSecrets: traits.ReturnsSecrets}
	}
	return traits
}
