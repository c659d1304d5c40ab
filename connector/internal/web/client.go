// Package web makes a lib's HTTP requests: with time-outs, retries and a rate
// limit, and with credentials that reach only the server that they are for.
package web

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/go-retryablehttp"
	"golang.org/x/time/rate"
)

const (
	maxBackoff   = time.Minute
	maxRedirects = 10
	// maxRetryAfter is the longest wait that a server can ask for. The run holds its model meanwhile.
	maxRetryAfter = 5 * time.Minute
)

// Policy is how patient a request is.
type Policy struct {
	// Timeout limits each attempt, and Backoff is the first wait between two.
	Timeout, Backoff time.Duration
	Retries          int
}

// Client calls one API. It is safe for concurrent use.
type Client struct {
	// Base is the prefix of relative URLs, or nil.
	Base *url.URL
	// Header and Auth go only to Base's server.
	Header    http.Header
	Auth      Auth
	Limiter   *rate.Limiter
	Transport http.RoundTripper
	Secrets   *Secrets
	// Pushes is true if the lib delivers rows, so that an answer must be to the request that held them.
	Pushes bool

	pin  sync.Once
	home string
}

// Request is one call.
type Request struct {
	Policy
	Method, URL string
	Query       url.Values
	Header      http.Header
	// Body returns the content anew for each attempt. It may be nil.
	Body          func() (io.Reader, error)
	ContentLength int64
	// Auth, if set, is for URL's server, in place of the client's.
	Auth Auth
	TLS  *tls.Config
}

// Response is an answer, read whole.
type Response struct {
	Status int
	Header http.Header
	Body   []byte
	// URL is where it came from, after redirects.
	URL *url.URL
}

// Do makes a request. A status of 500 or more, once the retries are spent, is an error.
func (c *Client) Do(ctx context.Context, r Request) (*Response, error) {
	u, err := c.resolve(r)
	if err != nil {
		return nil, err
	}
	resp, err := c.do(ctx, r, u)
	if err != nil {
		// A url.Error would repeat the query, where keys are often put.
		if wrapped, ok := errors.AsType[*url.Error](err); ok && error(wrapped) == err { //nolint:errorlint // only the outermost
			err = wrapped.Err
		}
		return nil, fmt.Errorf("%s %s://%s/%s: %w", r.Method, u.Scheme, u.Host, strings.TrimPrefix(u.Path, "/"), err)
	}
	return resp, nil
}

func (c *Client) resolve(r Request) (*url.URL, error) {
	u, err := url.Parse(r.URL)
	if err == nil && !u.IsAbs() && c.Base != nil {
		joined := c.Base.JoinPath(u.EscapedPath())
		if u.RawQuery != "" {
			joined.RawQuery = strings.TrimPrefix(joined.RawQuery+"&"+u.RawQuery, "&")
		}
		u = joined
	}
	if err != nil || !Usable(u) {
		return nil, errors.New("the URL must start with http:// or https://, or be relative to the API's base_url")
	}
	addQuery(u, r.Query)
	return u, nil
}

// Usable reports whether a request can be sent to u.
func Usable(u *url.URL) bool { return u.Host != "" && (u.Scheme == "http" || u.Scheme == "https") }

func addQuery(u *url.URL, query url.Values) {
	if len(query) > 0 {
		u.RawQuery = strings.TrimPrefix(u.RawQuery+"&"+query.Encode(), "&")
	}
}

func (c *Client) do(ctx context.Context, r Request, u *url.URL) (*Response, error) {
	// Without a base, the API's own server is the first that the lib calls.
	c.pin.Do(func() { c.home = origin(cmp.Or(c.Base, u)) })
	h := &hop{Client: c, request: r, asked: origin(u), next: c.Transport}
	if r.TLS != nil {
		shared, ok := c.Transport.(*http.Transport)
		if !ok {
			return nil, errors.New("cert, key and ca need the host's transport to be an *http.Transport")
		}
		own := shared.Clone()
		defer own.CloseIdleConnections()
		own.TLSClientConfig, h.next = r.TLS, own
	}
	req, err := newRequest(ctx, r, u)
	if err != nil {
		return nil, err
	}
	retrying := &retryablehttp.Client{
		HTTPClient: &http.Client{Transport: h, CheckRedirect: h.redirect},
		RetryMax:   r.Retries, RetryWaitMin: r.Backoff, RetryWaitMax: maxBackoff,
		CheckRetry: shouldRetry, Backoff: backoff, ErrorHandler: retryablehttp.PassthroughErrorHandler,
	}
	resp, err := retrying.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if wait := retryAfter(resp); r.Retries > 0 && transient(resp.StatusCode) && wait > maxRetryAfter {
		return nil, fmt.Errorf("the server answered %s with a Retry-After of %s, and a run waits %s at most", resp.Status, wait.Round(time.Second), maxRetryAfter)
	}
	if resp.StatusCode >= http.StatusInternalServerError {
		return nil, fmt.Errorf("the server answered %s (retries: %d)", resp.Status, r.Retries)
	}
	return &Response{Status: resp.StatusCode, Header: resp.Header, Body: h.body, URL: resp.Request.URL}, nil
}

func newRequest(ctx context.Context, r Request, u *url.URL) (*retryablehttp.Request, error) {
	var body any
	if r.Body != nil {
		body = retryablehttp.ReaderFunc(r.Body)
	}
	req, err := retryablehttp.NewRequestWithContext(ctx, r.Method, u.String(), body)
	if err != nil {
		return nil, err
	}
	req.Header, req.ContentLength = r.Header, r.ContentLength
	return req, nil
}

// permanent is a failure that another attempt would meet too.
type permanent struct{ error }

func transient(status int) bool {
	return status == http.StatusTooManyRequests || status >= http.StatusInternalServerError
}

func shouldRetry(ctx context.Context, resp *http.Response, err error) (bool, error) {
	if err == nil {
		return transient(resp.StatusCode) && retryAfter(resp) <= maxRetryAfter, nil
	}
	if _, ok := errors.AsType[permanent](err); ok {
		return false, nil
	}
	return retryablehttp.DefaultRetryPolicy(ctx, resp, err)
}

// backoff doubles with jitter, but waits at least as long as Retry-After asks.
func backoff(first, most time.Duration, attempt int, resp *http.Response) time.Duration {
	wait := time.Duration(min(float64(first)*math.Exp2(float64(min(attempt, 60))), float64(most)) * (1 + rand.Float64()/4))
	if resp == nil {
		return wait
	}
	return max(wait, retryAfter(resp))
}

func retryAfter(resp *http.Response) time.Duration {
	// The library reads the header only with some statuses.
	return retryablehttp.DefaultBackoff(0, 0, 0, &http.Response{StatusCode: http.StatusTooManyRequests, Header: resp.Header})
}
