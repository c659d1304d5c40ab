// Cursor extracts tickets from a paged service. Each build asks only for those
// updated since the last, and merges them into what it has.
package main

import (
	"context"
	"fmt"
	"io"
	"iter"
	"log"
	"os"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/materialize"
	"github.com/interlace-go/interlace/relation"
)

type ticket struct {
	ID        int64
	Status    string
	UpdatedAt time.Time
}

// helpdesk stands for a remote service.
type helpdesk struct {
	tickets []ticket
	served  int
}

const pageSize = 2

// page returns the tickets updated at or after since, from an offset.
func (h *helpdesk) page(ctx context.Context, since time.Time, offset int) ([]ticket, error) {
	var found []ticket
	for _, t := range h.tickets {
		if !t.UpdatedAt.Before(since) {
			found = append(found, t)
		}
	}
	found = found[min(offset, len(found)):min(offset+pageSize, len(found))]
	h.served += len(found)
	return found, ctx.Err()
}

// updatedSince fetches a page only when the warehouse is ready for more rows.
func (h *helpdesk) updatedSince(ctx context.Context, since time.Time) iter.Seq2[ticket, error] {
	return func(yield func(ticket, error) bool) {
		for offset := 0; ; offset += pageSize {
			page, err := h.page(ctx, since, offset)
			if err != nil {
				yield(ticket{}, err)
				return
			}
			for _, t := range page {
				if !yield(t, nil) {
					return
				}
			}
			if len(page) < pageSize {
				return
			}
		}
	}
}

// extract asks again for the cursor's own instant, in case another ticket has
// come to share it. The merge makes that harmless.
func (h *helpdesk) extract(ctx context.Context, in *interlace.Inputs) (array.RecordReader, error) {
	since, _, err := interlace.Cursor[time.Time](in) // the zero time on a first build
	if err != nil {
		return nil, err
	}
	return relation.FromSeq(h.updatedSince(ctx, since))
}

func march(day int) time.Time { return time.Date(2030, time.March, day, 0, 0, 0, 0, time.UTC) }

func run(ctx context.Context, out io.Writer) error {
	desk := &helpdesk{tickets: []ticket{{1, "open", march(1)}, {2, "open", march(2)}, {3, "open", march(3)}, {4, "open", march(4)}}}
	reg := interlace.NewRegistry()
	err := reg.Register(interlace.Model{
		Name: "tickets", Func: desk.extract, Version: "1",
		Cursor: "updated_at", Materialize: materialize.Merge{Key: []string{"id"}},
	})
	if err != nil {
		return err
	}
	wh, err := interlace.Open(ctx, interlace.Config{})
	if err != nil {
		return err
	}
	defer wh.Close()

	build := func() error {
		desk.served = 0
		res, err := wh.Build(ctx, reg)
		if err == nil {
			m, _ := res.Model("tickets")
			fmt.Fprintf(out, "fetched %d: %d inserted, %d updated\n", desk.served, m.Inserted, m.Updated)
		}
		return err
	}
	if err := build(); err != nil {
		return err
	}
	desk.tickets[0] = ticket{1, "closed", march(5)}
	desk.tickets = append(desk.tickets, ticket{5, "open", march(6)})
	if err := build(); err != nil {
		return err
	}
	return build()
}

func main() {
	if err := run(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
}
