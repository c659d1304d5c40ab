package host

import (
	"context"

	"github.com/interlace-go/interlace/materialize"
)

// byDay replaces the days that the source mentions, and keeps the others.
type byDay struct{ Column string }

func (m byDay) Settings() (materialize.Settings, error) {
	return materialize.Settings{Kind: "by_day", Values: map[string]string{"column": m.Column}}, nil
}

func (m byDay) Write(ctx context.Context, b *materialize.Build) (materialize.Outcome, error) {
	rows, err := b.StageSource(ctx)
	if err != nil {
		return materialize.Outcome{}, err
	}
	if rows, err = b.Align(ctx, rows, materialize.SchemaEvolve); err != nil {
		return materialize.Outcome{}, err
	}
	days, err := b.HasKey(ctx, rows, []string{m.Column})
	if err != nil {
		return materialize.Outcome{}, err
	}
	err = b.Overwrite(ctx, days, rows)
	return b.Written(), err
}
