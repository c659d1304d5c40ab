package unittest

import (
	"errors"
	"testing"
	"time"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/interlacetest"
)

func june(day int) time.Time { return time.Date(2030, time.June, day, 0, 0, 0, 0, time.UTC) }

// A Go model needs no database.
func TestRemindersWaitForTheGracePeriod(t *testing.T) {
	got := interlacetest.Call[reminder](t, reminders.Func, interlacetest.Given{
		Now:    june(10),
		Params: reminders.Params,
		Inputs: map[string]interlacetest.Table{"invoices": interlacetest.Rows(
			invoice{ID: 1, DueAt: june(1)},
			invoice{ID: 2, DueAt: june(1), PaidAt: new(june(2))},
			invoice{ID: 3, DueAt: june(7)},
		)},
	})
	interlacetest.Equal(t, got, []reminder{{InvoiceID: 1, DaysLate: 9}})
}

// A SQL model runs in a temporary warehouse, with its strategy and its checks.
func TestPlanHistory(t *testing.T) {
	type account struct {
		ID   int64
		Plan string
	}
	type version struct {
		Plan  string
		Since time.Time
		Until *time.Time
	}
	h := interlacetest.New(t, planHistory, interlacetest.Options{Now: june(1)})
	h.Given("accounts", interlacetest.Rows(account{1, "Free"}))
	h.Run()

	h.Advance(48 * time.Hour)
	h.Given("accounts", interlacetest.Rows(account{1, "Team"}))
	h.Run()
	history := []version{{"free", june(1), new(june(3))}, {"team", june(3), nil}}
	interlacetest.Want(h, history...)

	h.Given("accounts", interlacetest.Rows(account{1, "Gold"}))
	if _, err := h.Try(interlace.PlanOptions{}); !errors.As(err, new(*check.FailedError)) {
		t.Errorf("an unknown plan gave %v", err)
	}
	interlacetest.Want(h, history...)
}
