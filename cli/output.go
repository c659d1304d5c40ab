package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/mattn/go-runewidth"
	"golang.org/x/term"
)

func isTerminal(stream any) bool {
	f, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

// print writes a result: value if JSON was asked for, or else what text writes.
func (a *app) print(value any, text func()) error {
	if a.json {
		return a.printJSON(value)
	}
	text()
	return nil
}

func (a *app) printJSON(value any) error {
	encoder := json.NewEncoder(a.stdout)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

func (a *app) printf(format string, args ...any) { fmt.Fprintf(a.stdout, format, args...) }

// table is rows of cells, of which the first is usually a header.
type table [][]string

func (t *table) add(cells ...any) {
	row := make([]string, len(cells))
	for i, c := range cells {
		row[i] = fmt.Sprint(c)
	}
	*t = append(*t, row)
}

var controls = strings.NewReplacer("\n", `\n`, "\r", `\r`, "\t", `\t`, "\x1b", `\e`, "\x00", `\0`)

// printTable aligns cells by their width on screen, which text/tabwriter does not know.
func (a *app) printTable(indent string, t table) {
	widths := map[int]int{}
	for _, row := range t {
		for i := range row {
			row[i] = controls.Replace(row[i])
			widths[i] = max(widths[i], runewidth.StringWidth(row[i]))
		}
	}
	for _, row := range t {
		for i := range row {
			row[i] = runewidth.FillRight(row[i], widths[i])
		}
		a.printf("%s%s\n", indent, strings.TrimRight(strings.Join(row, "  "), " "))
	}
}

// count returns such as "1 row" and "2 rows".
func count[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// list returns s in a form that JSON gives as [], never null.
func list[T any](s []T) []T {
	if s == nil {
		return []T{}
	}
	return s
}

// logOutput is where messages go: stderr, or above the progress bars while there are any.
type logOutput struct {
	mu sync.Mutex
	to io.Writer
}

func (o *logOutput) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.to.Write(p)
}

func (o *logOutput) swap(to io.Writer) io.Writer {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.to, to = to, o.to
	return to
}

// logHandler prints the library's and the hooks' messages for a person to read.
type logHandler struct {
	out   io.Writer
	attrs []slog.Attr
}

func (h logHandler) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelInfo }
func (h logHandler) WithGroup(string) slog.Handler                    { return h }

func (h logHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return logHandler{out: h.out, attrs: slices.Concat(h.attrs, attrs)}
}

type printsResultKey struct{}

// printsResult marks the context of a verb that prints a run's result itself,
// and so has no use for the library's lines on that run.
func printsResult(ctx context.Context) context.Context {
	return context.WithValue(ctx, printsResultKey{}, true)
}

func (h logHandler) Handle(ctx context.Context, r slog.Record) error {
	line := r.Message
	if r.Level >= slog.LevelWarn {
		line = "warning: " + line
	}
	r.AddAttrs(h.attrs...)
	for attr := range r.Attrs {
		if attr.Key == "run" && ctx.Value(printsResultKey{}) != nil {
			return nil
		}
		line += " " + attr.String()
	}
	_, err := fmt.Fprintln(h.out, line)
	return err
}
