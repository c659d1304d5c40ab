package chunk

import (
	"runtime"

	"github.com/apache/arrow-go/v18/arrow"
)

const (
	// RowGroup is how many rows DuckDB compresses together, on one thread.
	RowGroup = 122_880
	// windowBytes limits a window of wide rows.
	windowBytes = 64 << 20
)

// WindowRows is the most rows that a window holds: two row groups for each processor.
var WindowRows = min(2*runtime.GOMAXPROCS(0), 16) * RowGroup

// Window is the rows of one INSERT, in buffers that are all full but the last.
type Window struct {
	encoder *Encoder
	// buffers[:filled] take no more rows.
	buffers []*buffer
	filled  int
	rows    int
	bytes   int
}

// NewWindow returns an empty window, which the caller must Free.
func (e *Encoder) NewWindow() *Window { return &Window{encoder: e} }

// Rows returns the number of rows put since the last Reset.
func (w *Window) Rows() int { return w.rows }

// Put copies rows of a checked batch, starting at from, into a window that is not
// full. It returns where the rest of the batch starts.
func (w *Window) Put(batch arrow.RecordBatch, from int) (int, error) {
	if w.filled == len(w.buffers) {
		w.buffers = append(w.buffers, w.encoder.newBuffer())
	}
	b := w.buffers[w.filled]
	n, err := w.encoder.put(b, batch, from)
	if w.rows += n; b.full() {
		w.filled++
		w.bytes += b.size()
	}
	return from + n, err
}

// Full reports whether the window should be written. Where it can, it ends with a
// row group, since DuckDB would otherwise leave a short one in the table.
func (w *Window) Full() bool {
	switch {
	case w.rows < w.filled*capacity: // long values have ended a buffer early
		return true
	case w.rows%RowGroup == 0:
		return w.rows == WindowRows || w.bytes >= windowBytes/2
	}
	return w.bytes >= windowBytes
}

func (w *Window) used() []*buffer { return w.buffers[:(w.rows+capacity-1)/capacity] }

// Reset empties the window. It keeps the buffers that it used, for the next rows.
func (w *Window) Reset() {
	used := w.used()
	for _, b := range used {
		b.reset()
	}
	for _, b := range w.buffers[len(used):] {
		b.free()
	}
	*w = Window{encoder: w.encoder, buffers: used}
}

// Free releases the window's memory.
func (w *Window) Free() {
	for _, b := range w.buffers {
		b.free()
	}
}
