//go:build unix

package awake

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"strconv"
	"testing"
	"testing/synctest"
	"time"
)

func TestBudgetIsSpentInSeveralGoes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		budget := NewBudget(time.Minute)
		_, stop := budget.Spend(t.Context())
		time.Sleep(20 * time.Second)
		stop()
		time.Sleep(time.Hour)

		start := time.Now()
		ctx, stop := budget.Spend(t.Context())
		defer stop()
		<-ctx.Done()
		if took := time.Since(start); took != 40*time.Second || !errors.Is(context.Cause(ctx), context.DeadlineExceeded) {
			t.Errorf("ended after %v with %v", took, context.Cause(ctx))
		}
	})
}

func TestTimeAsleepDoesNotCount(t *testing.T) {
	budget := NewBudget(time.Hour)
	start := time.Now()
	_, stop := budget.Spend(t.Context())
	pause := exec.CommandContext(t.Context(), "sh", "-c", `sleep 0.1; kill -STOP $0; sleep 1; kill -CONT $0`, strconv.Itoa(os.Getpid()))
	if err := pause.Run(); err != nil {
		t.Fatal(err)
	}
	stop()
	if spent, passed := time.Hour-budget.Left(), time.Since(start); spent > passed-time.Second/2 {
		t.Errorf("%v of %v were counted, though the process was stopped for a second", spent, passed)
	}
}
