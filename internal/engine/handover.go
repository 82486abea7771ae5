package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"filippo.io/age"

	"github.com/sshplan/sshplan/internal/engine/job"
	"github.com/sshplan/sshplan/internal/engine/lock"
	"github.com/sshplan/sshplan/internal/engine/record"
	"github.com/sshplan/sshplan/internal/journal"
	"github.com/sshplan/sshplan/internal/project"
	"github.com/sshplan/sshplan/internal/result"
)

// cover is what an exported job says of itself.
type cover struct {
	Owner string `json:"owner"`
	// Request is nil if there is nothing to resume.
	Request *Request     `json:"request,omitempty"`
	Move    project.Move `json:"move,omitzero"`
}

// Export writes a job for another operator to import. One that is not done can then no longer be resumed here.
// The file is encrypted to the recipients, of whom a job with secrets must have some.
func (e *Engine) Export(jid string, w io.Writer, to ...age.Recipient) (_ string, isOpen bool, err error) {
	if jid, err = e.resolveMeant(jid, "export"); err != nil {
		return "", false, err
	}
	files, err := e.Store.Reopen(jid)
	if err != nil {
		return "", false, err
	}
	defer func() { err = errors.Join(err, files.Close(false)) }()
	if files.IsSealed() && len(to) == 0 {
		return "", false, fmt.Errorf("job %s holds secrets, so it must be sealed for whoever takes it over: pass --to with their SSH public key", jid)
	}
	saved, err := record.Load(jid, files, files.Kept())
	if err != nil {
		return "", false, err
	}
	c := cover{Owner: job.Owner()}
	if request, found := saved.Request(); found {
		c.Request, c.Move = &request, project.MoveOf(request)
		saved.SaveRequest(request)
		for _, source := range saved.Sources() {
			if source.Stamp != "" && source.Current() == source { // another checkout has other times
				source.Stamp = ""
				saved.SaveSource(source.Current())
			}
		}
	}
	if err := cmp.Or(saved.Err(), writeArchive(files, w, c, to)); err != nil || c.Request == nil {
		return jid, false, err
	}
	return jid, true, files.MarkExported()
}

func writeArchive(files *journal.Job, w io.Writer, c cover, to []age.Recipient) error {
	if len(to) == 0 {
		return journal.Export(files, w, c)
	}
	sealed, err := age.Encrypt(w, to...)
	if err != nil {
		return err
	}
	return cmp.Or(journal.Export(files, sealed, c), sealed.Close())
}

// ImportOptions says where an imported job goes on.
type ImportOptions struct {
	// Dir takes the place of the exporter's project folder.
	Dir string
	// These replace the job's own, if they are set.
	Inventory             []string
	SSHConfig, SSHCommand string
}

// Import adds an exported job to the state folder, and returns its ID.
func (e *Engine) Import(file io.ReaderAt, size int64, o ImportOptions) (string, error) {
	archive, err := journal.OpenArchive[cover](file, size)
	if err != nil {
		return "", err
	}
	c := archive.Cover
	if c.Request == nil {
		return archive.JID, archive.Into(e.Store, func(*journal.Job) error { return nil })
	}
	c.Move.To = o.Dir
	request := e.adopt(c.Move.Request(*c.Request), o)
	if missing := request.Missing(); len(missing) > 0 {
		return "", fmt.Errorf("the job needs %s; import it in your own copy of the folder %s", strings.Join(missing, " and "), c.Move.From)
	}
	return archive.JID, archive.Into(e.Store, func(files *journal.Job) error {
		saved, err := record.Load(archive.JID, files, files.Kept())
		if err != nil {
			return err
		}
		saved.SaveRequest(request)
		saved.SaveImport(record.Import{From: c.Owner, To: job.Owner(), Copy: saved.LastImport().Copy.Imported(job.Owner()), Move: c.Move})
		taken := result.Event{Kind: result.TakenOver, Time: time.Now(), Text: job.Owner() + " took the job over from " + c.Owner}
		return cmp.Or(saved.Err(), files.Append(taken, nil))
	})
}

// adopt gives a request the importer's own way to the hosts.
func (e *Engine) adopt(r Request, o ImportOptions) Request {
	if config := r.Options.SSHConfig; config != "" && config != "none" && o.SSHConfig == "" {
		if file, err := os.Open(config); err != nil {
			r.Options.SSHConfig = ""
			e.warn("the job read " + config + ", which you cannot; it will read your own ssh configuration")
		} else {
			_ = file.Close() // it was not even read
		}
	}
	r = ResumeOptions{Inventory: o.Inventory, SSHConfig: o.SSHConfig, SSHCommand: o.SSHCommand}.over(r)
	r.Options = r.Options.WithAbsoluteFiles()
	// Keys are the exporter's own, and either of these can make a program run.
	for flag, path := range map[string]*string{"--gpg-home": &r.Options.GPGHome, "--vault-password-file": &r.Options.VaultPasswordFile} {
		if *path != "" {
			*path = ""
			e.warn("the job's " + flag + " is not taken over; give your own to plan resume")
		}
	}
	for flag, command := range map[string]string{
		"--gate": r.Options.Gate, "--ssh-command": r.Options.SSHCommand, "--secret-command": r.Options.SecretCommand, "--pillar-command": r.Options.PillarCommand,
	} {
		if command != "" {
			e.warn("a resume will run the job's " + flag + " on this machine: " + command)
		}
	}
	return r
}

// takeOver has the hosts record that this copy of a job goes on, and refuses if another has. It connects
// as a stranger would: as a resume, it would end the shells of the copy that is at work.
func (e *Engine) takeOver(ctx context.Context, p *project.Project, jid string, saved *record.Job, skips bool) error {
	own := saved.LastImport().Copy
	if len(own) == 0 {
		return nil
	}
	j := e.unrecorded(p)
	defer j.Close()
	j.Locks.Own.Job, j.Locks.Copy = jid, own
	hosts := saved.Hosts()
	if len(hosts) == 0 { // it has not come to any yet
		hosts = slices.Sorted(slices.Values(p.HostIDs()))
	}
	// A stale copy must leave no mark on a host that the other has missed.
	j.Locks.Ask(ctx, hosts, lock.Peek)
	// One host goes first, so that two copies which come at once do not each win some.
	for len(hosts) > 0 && !j.Stopping() {
		reply := j.Locks.Ask(ctx, hosts[:1], lock.Read)[0]
		if hosts = hosts[1:]; reply.Err == nil {
			j.Locks.Ask(ctx, hosts, lock.Read) // one that is away learns of it when it is next reached
			return j.Stopped()
		}
	}
	if j.Stopping() || skips || len(p.HostIDs()) == 0 {
		return j.Stopped()
	}
	return fmt.Errorf("no host of job %s answers, so none can tell whether another copy has gone on with it; try again, or go on without them by --skip or --skip-unreachable", jid)
}

// retireIfStale marks a copy that another has overtaken as exported, so that a later export can take its place.
func retireIfStale(files *journal.Job, cause error) error {
	if _, isStale := errors.AsType[*lock.StaleError](cause); isStale {
		return files.MarkExported()
	}
	return nil
}
