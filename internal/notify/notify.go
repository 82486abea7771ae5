// Package notify posts notices about a job to web hooks, in a form that Slack and Mattermost show.
package notify

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"
)

const (
	// patience bounds each post, and the wait for all that are left at the end.
	patience = 5 * time.Second
	// backlog bounds the notices that wait for one hook.
	backlog = 64
)

// Notice is the body of a post.
type Notice struct {
	Text   string `json:"text"`
	JID    string `json:"jid"`
	Status string `json:"status"`
	// Event is "start", "pause", "failure" or "end".
	Event string `json:"event"`
}

// Hooks posts in the background, and in order. A hook that fails gets a warning, and holds up no other.
type Hooks struct {
	queues  []chan Notice
	posting sync.WaitGroup
	giveUp  context.CancelFunc
}

// New returns Hooks for some URLs, or none.
func New(urls []string, warn func(string)) *Hooks {
	ctx, giveUp := context.WithCancel(context.Background())
	h := &Hooks{giveUp: giveUp}
	for _, hook := range urls {
		queue := make(chan Notice, backlog)
		h.queues = append(h.queues, queue)
		h.posting.Go(func() {
			for notice := range queue {
				if err := post(ctx, hook, notice); err != nil {
					warn(fmt.Sprintf("the notice of the job's %s was not delivered: %v", notice.Event, err))
				}
			}
		})
	}
	return h
}

// Post never waits.
func (h *Hooks) Post(n Notice) {
	for _, queue := range h.queues {
		select {
		case queue <- n:
		default:
		}
	}
}

// Close waits a little for the notices that are left. No Post may follow.
func (h *Hooks) Close() {
	for _, queue := range h.queues {
		close(queue)
	}
	defer h.giveUp()
	defer time.AfterFunc(patience, h.giveUp).Stop()
	h.posting.Wait()
}

// post names only the hook's host in its errors, as the rest of the URL is a password.
func post(ctx context.Context, hook string, n Notice) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	body, err := json.Marshal(n)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, hook, bytes.NewReader(body))
	if err != nil {
		return errors.New("its URL is not valid")
	}
	request.Header.Set("Content-Type", "application/json")
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if withURL, is := errors.AsType[*url.Error](err); is {
		return fmt.Errorf("%s: %w", request.URL.Host, withURL.Err)
	} else if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("%s answered %s", request.URL.Host, response.Status)
	}
	return nil
}

// Quote makes text that a chat shows as it is: it mentions nobody, and links nowhere.
func Quote(text string) string {
	const longest = 500
	line := fmt.Sprintf("%.*s", longest, strings.Join(strings.Fields(text), " "))
	return "`" + strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "`", "'").Replace(line) + "`"
}
