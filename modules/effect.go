package modules

// Effect says what an [Action] can change. It lets the engine keep the answers that the
// action cannot outdate, and send it together with the actions of neighbouring states.
//
// An action may have one only if the script's status alone, 0 or not, decides what its state
// does next and whether that succeeds. The output may still go into the state's result.
type Effect struct {
	// Anything is set for a user's command. Such an action shares a request only if its state has a guard.
	Anything bool
	// Writes names the things that it changes, in the words of [Basis.Reads].
	Writes []string
	// Leaves holds what probes will answer once it has succeeded, so that the next state can build on it.
	Leaves map[Probe]Output
}

// Basis says what can outdate a probe's answer.
type Basis struct {
	// Reads names things, such as "inode 42". An action that writes one of them outdates the answer.
	Reads []string
	// Test is set if other actions may outdate it too, and only the host can tell. It is an
	// sh condition that starts no process, and is true if they have not.
	Test string
	// TestSuffices says that Test proves the answer whatever has happened, even a user's command.
	TestSuffices bool
}

// Answers returns what is known of a probe, without asking the host.
type Answers func(Probe) (answer Output, known bool)
