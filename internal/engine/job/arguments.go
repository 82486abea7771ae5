package job

import (
	"github.com/sshplan/sshplan/internal/secret"
	"github.com/sshplan/sshplan/internal/signature"
	"github.com/sshplan/sshplan/modules"
)

// maxForwards bounds a chain such as salt.function of state.single of module.run.
const maxForwards = 8

// forwarder is the arguments of a state or function that passes them on to others.
type forwarder interface {
	Forwards(*modules.Registry) []signature.Forward
}

// HideFunctionArguments makes secrets of the passwords, tokens and hashes in a call of a function.
func (j *Job) HideFunctionArguments(secrets *secret.Scope, function string, args modules.Args) {
	j.hideArguments(secrets, signature.Forward{Name: function, Positional: args.Positional, Named: args.Named}, 0)
}

// HideStateArguments is HideFunctionArguments for a state.
func (j *Job) HideStateArguments(secrets *secret.Scope, state string, args *modules.Map) {
	j.hideArguments(secrets, signature.Forward{Name: state, IsState: true, Named: args}, 0)
}

// hideArguments follows arguments that are passed on, so that they are known before anything is announced or stored.
func (j *Job) hideArguments(secrets *secret.Scope, call signature.Forward, depth int) {
	find := j.Registry.Function
	if call.IsState {
		find = j.Registry.State
	}
	declared, _ := find(call.Name) // the call itself reports an unknown name, and invalid arguments
	if found := signature.Secrets(declared, call.Positional, call.Named); len(found) > 0 {
		secrets.HideDecrypted(found...)
	}
	if declared == nil || depth == maxForwards || !signature.Implements[forwarder](declared) {
		return
	}
	args, _ := signature.DecodeAs[forwarder](declared, call.Positional, call.Named)
	for _, inner := range args.Forwards(j.Registry) {
		j.hideArguments(secrets, inner, depth+1)
	}
}
