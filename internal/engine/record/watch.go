package record

const watchKey = "watchdog"

// Watch is what the controller knows of the watchdog of a try.
type Watch string

// The stages of a watch. The host's files are removed only after one of the last two is safe.
const (
	NotWatched Watch = ""
	// WatchSent: the host may have a watchdog.
	WatchSent Watch = "sent"
	// WatchArmed: it has one, so a host that knows of none cannot say whether it reverted.
	WatchArmed     Watch = "armed"
	WatchConfirmed Watch = "confirmed"
	WatchReverted  Watch = "reverted"
)

// Watch returns what earlier processes noted last.
func (t *Tape) Watch() Watch {
	watch, _ := last[Watch](t, watchKey)
	return watch
}

// NoteWatch notes a new stage.
func (t *Tape) NoteWatch(watch Watch) { t.note(watchKey, watch) }

// WatchID names the try's watchdog on its host.
func (t *Tape) WatchID() string { return digest(t.actionID(watchKey)) }
