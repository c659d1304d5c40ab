package events

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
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
	// Unknown names the fields that were left out of the accepted events.
	Unknown []string `json:"unknownFields,omitempty"`
	Error   string   `json:"error,omitempty"`
	Field   string   `json:"field,omitempty"`
}

func (c *Collector) route(limit int64, batch bool) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		t := c.find(r.PathValue("schema") + "." + r.PathValue("table"))
		if !c.authorized(r, t) {
			c.reply(w, r, http.StatusUnauthorized, answer{Error: "this sender may not send events to this model"})
			return
		}
		events, err := readEvents(http.MaxBytesReader(w, r.Body, limit), batch)
		if err != nil {
			c.refuse(w, r, fmt.Errorf("%w: %w", ErrBadEvent, err))
			return
		}
		stored, err := c.store(r.Context(), t, batch, events)
		if err != nil {
			c.refuse(w, r, err)
			return
		}
		c.reply(w, r, http.StatusAccepted, answer{Accepted: new(stored.Count()), Unknown: stored.Unknown()})
	}
}

func (c *Collector) authorized(r *http.Request, t target) bool {
	if c.opts.Authorize == nil {
		if t.namespaced { // middleware that only signs senders in would let one tenant write to another's table
			c.opts.Logger.ErrorContext(r.Context(), "events for a namespace's model are refused until events.Options.Authorize is set", "model", t.name)
		}
		return !t.namespaced
	}
	err := c.opts.Authorize(r, t.name)
	if err != nil {
		c.opts.Logger.DebugContext(r.Context(), "refused a sender of events", "model", t.name, "error", err)
	}
	return err == nil
}

func readEvents(body io.Reader, batch bool) (iter.Seq2[any, error], error) {
	text, err := io.ReadAll(body)
	switch {
	case err != nil:
		return nil, err
	case !utf8.Valid(text):
		return nil, errors.New("the body is not UTF-8")
	case !json.Valid(text):
		return nil, fmt.Errorf("the body is not JSON: %w", json.Unmarshal(text, new(struct{})))
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if batch {
		if first, err := decoder.Token(); err != nil || first != json.Delim('[') {
			return nil, errors.New("a batch must be a JSON array")
		}
	}
	return func(yield func(any, error) bool) {
		for decoder.More() {
			var event any
			if err := decoder.Decode(&event); !yield(event, err) {
				return
			}
		}
	}, nil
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
