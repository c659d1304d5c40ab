package web

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/icholy/digest"
)

// maxBody bounds a response, which is held in memory.
const maxBody = 256 << 20

// hop sends each request of one call: its attempts and their redirects.
// Credentials are added here, a request at a time, so that no redirect inherits them.
type hop struct {
	*Client
	request Request
	// asked is the origin of the URL that the lib gave.
	asked string
	next  http.RoundTripper
	// body is the latest response's.
	body []byte
}

func origin(u *url.URL) string {
	port := cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
	return u.Scheme + "://" + strings.ToLower(u.Hostname()) + ":" + port
}

// harmless headers follow a redirect to another server.
var harmless = []string{"Accept", "Accept-Language", "Content-Type", "Range", "User-Agent"}

func (h *hop) redirect(r *http.Request, via []*http.Request) error {
	if len(via) > maxRedirects {
		return permanent{fmt.Errorf("stopped after %d redirects", maxRedirects)}
	}
	// Only a 303 says that the request was carried out, and it does not say how that went.
	if was := via[len(via)-1].Method; r.Method != was && (h.Pushes || r.Response.StatusCode != http.StatusSeeOther) {
		return permanent{fmt.Errorf("the server answered %s, which would turn the %s into a GET with no body: send it to the new address", r.Response.Status, was)}
	}
	if origin(r.URL) == h.asked {
		return nil
	}
	for name := range r.Header {
		if !slices.Contains(harmless, name) {
			delete(r.Header, name)
		}
	}
	return nil
}

func (h *hop) authFor(u *url.URL) Auth {
	switch at := origin(u); {
	case h.request.Auth != nil && at == h.asked:
		return h.request.Auth
	case at == h.home:
		return h.Auth
	}
	return nil
}

// maxRenewals is more than one because, among concurrent requests, the token
// that a repeat finds may be on its way out too.
const maxRenewals = 3

// RoundTrip tries again if an OAuth2 token is refused before its time.
func (h *hop) RoundTrip(r *http.Request) (*http.Response, error) {
	auth := h.authFor(r.URL)
	_, renewable := auth.(*Tokens)
	for renewals := 0; ; renewals++ {
		resp, err := h.send(r, auth, renewals == 0)
		if err != nil || !renewable || resp.StatusCode != http.StatusUnauthorized || renewals == maxRenewals {
			return resp, err
		}
	}
}

func (h *hop) send(original *http.Request, auth Auth, first bool) (*http.Response, error) {
	if first && original.Body != nil {
		defer original.Body.Close() // in case it is never sent
	}
	if h.Limiter != nil {
		if err := h.Limiter.Wait(original.Context()); err != nil {
			return nil, permanent{err}
		}
	}
	ctx, cancel := context.WithTimeoutCause(original.Context(), h.request.Timeout, fmt.Errorf("no answer within %s", h.request.Timeout))
	defer cancel()
	r, err := h.prepare(original.Clone(ctx), auth, first)
	if err != nil {
		return nil, err
	}
	next := h.next
	if p, ok := auth.(Password); ok && p.Digest {
		next = &digest.Transport{Username: p.User, Password: p.Pass, Transport: next}
	}
	resp, err := next.RoundTrip(r)
	if err == nil {
		err = h.read(resp)
	}
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	resp.Request = original
	if tokens, ok := auth.(*Tokens); ok && resp.StatusCode == http.StatusUnauthorized {
		return resp, tokens.refuse(r)
	}
	return resp, nil
}

func (h *hop) prepare(r *http.Request, auth Auth, first bool) (_ *http.Request, err error) {
	if origin(r.URL) == h.home {
		for name := range h.Header {
			setDefault(r.Header, name, h.Header.Get(name))
		}
	}
	if auth != nil {
		err = auth.sign(r, h.Secrets)
	}
	if err == nil && !first && r.Body != nil && r.GetBody != nil {
		r.Body, err = r.GetBody()
	}
	return r, err
}

// read takes in the body now, so that the time-out covers it and a broken one is retried.
func (h *hop) read(resp *http.Response) (err error) {
	defer resp.Body.Close()
	if h.body, err = io.ReadAll(io.LimitReader(resp.Body, maxBody+1)); len(h.body) > maxBody {
		return permanent{fmt.Errorf("the response is over %d MiB: ask for smaller pages", maxBody>>20)}
	}
	resp.Body = io.NopCloser(bytes.NewReader(h.body))
	return err
}
