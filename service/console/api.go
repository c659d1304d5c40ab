package console

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"mime"
	"net/http"
	"net/url"
	"reflect"
	"strconv"
	"strings"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/service/govern"
	"github.com/interlace-go/interlace/service/internal/fault"
)

// maxBody bounds a request's body.
const maxBody = 1 << 20

// request is one authorised call of the API.
type request struct {
	*console
	Access
	ctx   context.Context
	query url.Values
	body  io.Reader
	// models holds what the user can see, and hidden the rest, by names.Key.
	models, hidden map[string]*interlace.Model
	saved          map[string]*govern.Saved
	layers         []string
	// oddNames are the hidden names that are not one word, in lower case.
	oddNames []string
}

// endpoint returns what is to be sent as JSON.
type endpoint func(*request) (any, error)

var endpoints = map[string]endpoint{
	"GET session": (*request).session,
	"GET models":  (*request).listModels,
	"GET model":   (*request).model,
	"GET status":  (*request).status,
	"GET runs":    (*request).runs,
	"GET daily":   (*request).daily,
	"GET history": (*request).history,
	"GET graph":   (*request).graph,
	"GET columns": (*request).columns,
	"GET impact":  (*request).impact,
	"GET rows":    (*request).rows,
	"GET plan":    (*request).plan,

	"POST run":      operation(runNow),
	"POST cancel":   operation(cancel),
	"POST pause":    operation(pause),
	"POST resume":   operation(resume),
	"POST trigger":  operation(setTrigger),
	"POST deadline": operation(setDeadline),

	"GET saved":      governed(listSaved),
	"GET draft":      governed(draft),
	"GET proposals":  governed(listProposals),
	"GET audit":      governed(audit),
	"POST create":    governed(posted(create)),
	"POST preview":   governed(posted(preview)),
	"POST edit":      byID(edit),
	"POST restore":   byID(restore),
	"POST delete":    byID(remove),
	"POST approve":   byID(approve),
	"POST reject":    byID(reject),
	"POST layers":    governed(posted(setLayers)),
	"POST retention": governed(posted(setRetention)),
}

func (c *console) serveAPI(w http.ResponseWriter, r *http.Request, access Access, name string) {
	serve := endpoints[r.Method+" "+name]
	switch kind, _, err := mime.ParseMediaType(r.Header.Get("Content-Type")); {
	case serve == nil && (endpoints["GET "+name] != nil || endpoints["POST "+name] != nil):
		refuse(w, http.StatusMethodNotAllowed, "this endpoint does not take "+r.Method)
		return
	case serve == nil:
		refuse(w, http.StatusNotFound, "there is no such endpoint")
		return
	case r.Method == http.MethodPost && (err != nil || kind != "application/json"): // which no form can send
		refuse(w, http.StatusUnsupportedMediaType, "send application/json")
		return
	}
	req := &request{console: c, Access: access, ctx: r.Context(), query: r.URL.Query(), body: r.Body}
	var reply any
	err := req.look()
	if err == nil {
		reply, err = serve(req)
	}
	if r.Method == http.MethodPost && err == nil {
		c.graphs.forget()
	}
	switch status := statusOf(err); {
	case err == nil && reply == nil:
		send(w, status, struct{}{})
	case err == nil:
		send(w, status, reply)
	case status != http.StatusInternalServerError:
		refuse(w, status, err.Error())
	case r.Context().Err() == nil:
		c.opts.Logger.ErrorContext(r.Context(), "console: "+name, "error", err)
		refuse(w, status, "something went wrong; the server's log says what")
	}
}

func statusOf(err error) int {
	switch {
	case err == nil:
		return http.StatusOK
	case errors.As(err, new(*http.MaxBytesError)):
		return http.StatusRequestEntityTooLarge
	case errors.Is(err, govern.ErrForbidden):
		return http.StatusForbidden
	case errors.Is(err, govern.ErrOutOfDate), errors.Is(err, interlace.ErrDuplicate):
		return http.StatusConflict
	case errors.Is(err, interlace.ErrNotFound):
		return http.StatusNotFound
	case errors.Is(err, interlace.ErrInvalid), errors.Is(err, interlace.ErrCycle):
		return http.StatusBadRequest
	}
	return http.StatusInternalServerError
}

func send(w http.ResponseWriter, status int, reply any) {
	body, err := json.Marshal(reply)
	if err != nil {
		refuse(w, http.StatusInternalServerError, "the answer could not be written as JSON")
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(append(body, '\n')) // the client has gone, so there is nobody to tell
}

func refuse(w http.ResponseWriter, status int, message string) {
	send(w, status, map[string]string{"error": message})
}

// posted makes an endpoint that takes a JSON body.
func posted[T any](f func(*request, T) (any, error)) endpoint {
	return func(r *request) (any, error) {
		var body T
		decoder := json.NewDecoder(r.body)
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&body); err != nil {
			return nil, badBody(err)
		}
		return f(r, body)
	}
}

// badBody says what is wrong with a request's JSON, without the names of Go's types.
func badBody(err error) error {
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return fault.New(tooLarge, "the request is over the limit of %d bytes", tooLarge.Limit)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		field := wrong.Field[strings.LastIndex(wrong.Field, ".")+1:]
		if wrong.Type.Kind() == reflect.Int64 || wrong.Type.Kind() == reflect.Int {
			return invalid("%s must be a whole number, and not too large", field)
		}
		return invalid("%s has a value of the wrong kind", field)
	}
	return invalid("the request must be a JSON object with only this endpoint's fields and values")
}

func notFound(format string, args ...any) error {
	return fault.New(interlace.ErrNotFound, format, args...)
}

// number reads a parameter that is from 0 to most.
func (r *request) number(name string, fallback, most int) (int, error) {
	if r.query.Get(name) == "" {
		return fallback, nil
	}
	n, err := strconv.Atoi(r.query.Get(name))
	if err != nil || n < 0 || n > most {
		return 0, invalid("%s must be a whole number from 0 to %d", name, most)
	}
	return n, nil
}

// page cuts a list as the offset and limit parameters say.
func page[T any](r *request, list []T) ([]T, error) {
	offset, badOffset := r.number("offset", 0, 1<<30)
	limit, badLimit := r.number("limit", 50, 500)
	list = list[min(offset, len(list)):]
	return append([]T{}, list[:min(limit, len(list))]...), errors.Join(badOffset, badLimit)
}
