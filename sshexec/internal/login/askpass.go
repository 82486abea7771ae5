package login

import (
	"bufio"
	"context"
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync"
)

//go:embed askpass.sh
var askpassScript []byte

// An askpass takes the questions of ssh commands from askpass.sh, by named pipes in a
// private folder. So no answer is ever in a file, an argument or the environment.
type askpass struct {
	questioners sync.Map // by their IDs

	mu      sync.Mutex
	program string
}

// listen returns the program for SSH_ASKPASS.
func (a *askpass) listen(d *Dialer) (string, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.program != "" {
		return a.program, nil
	}
	dir, err := d.children.Dir()
	if err != nil {
		return "", err
	}
	program := filepath.Join(dir, "askpass")
	if err := os.WriteFile(program, askpassScript, 0o700); err != nil {
		return "", err
	}
	questions, err := openNamedPipe(filepath.Join(dir, "questions"))
	if err != nil {
		return "", err
	}
	context.AfterFunc(d.lifetime, func() {
		fmt.Fprintln(questions, "end") // on macOS, Close does not interrupt the read of a named pipe
		questions.Close()
	})
	go func() {
		for lines := bufio.NewScanner(questions); lines.Scan() && d.lifetime.Err() == nil; {
			var id, kind string
			var pid int
			if _, err := fmt.Sscan(lines.Text(), &id, &pid, &kind); err == nil {
				go a.serve(id, kind, filepath.Join(dir, strconv.Itoa(pid)))
			}
		}
	}()
	a.program = program
	return program, nil
}

// serve answers one question. One that gets no answer waits until its command is ended.
func (a *askpass) serve(id, kind, pipe string) {
	defer os.Remove(pipe)
	defer os.Remove(pipe + ".question")
	question, err := os.ReadFile(pipe + ".question")
	answer, ok := "", true
	if q, found := a.questioners.Load(id); found && err == nil {
		answer, ok = q.(*questioner).answer(kind, string(question))
	}
	if !ok {
		return
	}
	// Open for reading too, or this would wait for a script that has been killed.
	if reply, err := os.OpenFile(pipe, os.O_RDWR, 0); err == nil {
		fmt.Fprintln(reply, answer)
		reply.Close()
	}
}
