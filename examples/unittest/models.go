// Package unittest holds a Go model and a SQL model. The point is their tests,
// in models_test.go.
package unittest

import (
	"context"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/materialize"
	"github.com/interlace-go/interlace/relation"
)

type invoice struct {
	ID     int64
	DueAt  time.Time
	PaidAt *time.Time
}

type reminder struct {
	InvoiceID int64
	DaysLate  int
}

var reminders = interlace.Model{
	Name: "reminders", DependsOn: []string{"invoices"}, Version: "1",
	Params: interlace.Params{"grace_days": 3},
	Func:   remind,
}

func remind(ctx context.Context, in *interlace.Inputs) (array.RecordReader, error) {
	grace, err := interlace.Param[int](in, "grace_days")
	if err != nil {
		return nil, err
	}
	var due []reminder
	for inv, err := range relation.Rows[invoice](ctx, in.Relation("invoices")) {
		if err != nil {
			return nil, err
		}
		if late := int(in.Now().Sub(inv.DueAt).Hours() / 24); inv.PaidAt == nil && late > grace {
			due = append(due, reminder{InvoiceID: inv.ID, DaysLate: late})
		}
	}
	return relation.FromSlice(due)
}

var planHistory = interlace.Model{
	Name:        "plan_history",
	SQL:         `SELECT id, lower(plan) AS plan FROM accounts`,
	Materialize: materialize.SCD{Key: []string{"id"}, ValidFrom: "since", ValidTo: "until"},
	Checks:      []check.Check{check.AcceptedValues("plan", "free", "team")},
}

// Models returns the models, for a registry.
func Models() []interlace.Model { return []interlace.Model{reminders, planHistory} }
