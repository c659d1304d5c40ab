package events

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"unicode/utf8"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/internal/typed"
)

// ServeHTTP answers these routes:
//
//	POST /collect/{schema}/{table}        one event, as a JSON object
//	POST /collect/{schema}/{table}/batch  a JSON array of events, stored all or none
//	GET  /health
func (c *Collector) ServeHTTP(w http.ResponseWriter, r *http.Request) { c.routes.ServeHTTP(w, r) }

func (c *Collector) newRoutes() *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /collect/{schema}/{table}", c.route(c.opts.MaxEventBytes, false))
	mux.HandleFunc("POST /collect/{schema}/{table}/batch", c.route(c.opts.MaxBatchBytes, true))
	mux.HandleFunc("GET /health", func(w http.ResponseWriter, r *http.Request) {
		c.reply(w, r, http.StatusOK, answer{Status: "ok"})
	})
	return mux
}

type answer struct {
	Status   string `json:"status,omitempty"`
	Accepted *int   `json:"accepted,omitempty"`
	Error    string `json:"error,omitempty"`
	Field    string `json:"field,omitempty"`
}

func (c *Collector) route(limit int64, batch bool) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		t, err := c.target(r.PathValue("schema") + "." + r.PathValue("table"))
		var events []any
		if err == nil {
			events, err = readEvents(http.MaxBytesReader(w, r.Body, limit), batch)
		}
		if err == nil {
			err = c.store(r.Context(), t, events)
		}
		if err != nil {
			c.refuse(w, r, err)
			return
		}
		c.reply(w, r, http.StatusAccepted, answer{Accepted: new(len(events))})
	}
}

func readEvents(body io.Reader, batch bool) ([]any, error) {
	text, err := io.ReadAll(body)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrBadEvent, err)
	}
	if !utf8.Valid(text) {
		return nil, fmt.Errorf("%w: the body is not UTF-8", ErrBadEvent)
	}
	v, err := typed.Decode(text)
	if err != nil {
		return nil, fmt.Errorf("%w: the body is not JSON: %w", ErrBadEvent, err)
	}
	if !batch {
		return []any{v}, nil
	}
	events, ok := v.([]any)
	if !ok {
		return nil, fmt.Errorf("%w: a batch must be a JSON array", ErrBadEvent)
	}
	return events, nil
}

func (c *Collector) refuse(w http.ResponseWriter, r *http.Request, err error) {
	status, a := http.StatusInternalServerError, answer{Error: err.Error()}
	if misfit, ok := errors.AsType[*typed.Error](err); ok {
		a.Field = misfit.Field
	}
	switch large, tooLarge := errors.AsType[*http.MaxBytesError](err); {
	case tooLarge:
		status, a.Error = http.StatusRequestEntityTooLarge, fmt.Sprintf("the body is over the limit of %d bytes", large.Limit)
	case errors.Is(err, ErrBadEvent):
		status = http.StatusBadRequest
	case errors.Is(err, interlace.ErrNotFound):
		status = http.StatusNotFound
	case errors.Is(err, ErrFull):
		status = http.StatusTooManyRequests
		w.Header().Set("Retry-After", "30")
	case errors.Is(err, ErrUnavailable), r.Context().Err() != nil:
		status = http.StatusServiceUnavailable
		w.Header().Set("Retry-After", "1")
	default: // the database's words are for the host, not the sender
		c.opts.Logger.ErrorContext(r.Context(), "could not store events", "path", r.URL.Path, "error", err)
		a.Error = "the events could not be stored"
	}
	c.reply(w, r, status, a)
}

func (c *Collector) reply(w http.ResponseWriter, r *http.Request, status int, a answer) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	if err := json.NewEncoder(w).Encode(a); err != nil {
		c.opts.Logger.DebugContext(r.Context(), "could not answer a sender of events", "error", err)
	}
}
