package web

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/oauth2"
)

// Auth puts credentials on requests.
type Auth interface {
	sign(r *http.Request, secrets *Secrets) error
}

// Key is a fixed credential: a bearer token, unless it names a header or a query parameter.
type Key struct{ Value, Header, Param string }

func (k Key) sign(r *http.Request, secrets *Secrets) error {
	secrets.Add(k.Value)
	switch {
	case k.Param != "":
		if !r.URL.Query().Has(k.Param) {
			addQuery(r.URL, url.Values{k.Param: {k.Value}})
		}
	case k.Header != "":
		setDefault(r.Header, k.Header, k.Value)
	default:
		setDefault(r.Header, "Authorization", "Bearer "+k.Value)
	}
	return nil
}

// Password is basic authentication, or digest.
type Password struct {
	User, Pass string
	Digest     bool
}

func (p Password) sign(r *http.Request, secrets *Secrets) error {
	encoded := base64.StdEncoding.EncodeToString([]byte(p.User + ":" + p.Pass))
	secrets.Add(p.Pass, encoded)
	if !p.Digest {
		setDefault(r.Header, "Authorization", "Basic "+encoded)
	}
	return nil
}

func setDefault(h http.Header, name, value string) {
	if h.Get(name) == "" {
		h.Set(name, value)
	}
}

// Grant gets an access token. last is the token that it replaces, or nil.
type Grant func(ctx context.Context, last *oauth2.Token) (*oauth2.Token, error)

// Tokens keeps an OAuth2 token until it expires or is refused.
type Tokens struct {
	grant Grant
	// turn is a lock that a cancelled request need not wait for.
	turn    chan struct{}
	token   *oauth2.Token
	refused bool
}

// NewTokens returns an Auth that gets its tokens from grant.
func NewTokens(grant Grant) *Tokens { return &Tokens{grant: grant, turn: make(chan struct{}, 1)} }

func (t *Tokens) locked(ctx context.Context, f func() error) error {
	select {
	case t.turn <- struct{}{}:
		defer func() { <-t.turn }()
		return f()
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (t *Tokens) sign(r *http.Request, secrets *Secrets) error {
	return t.locked(r.Context(), func() error {
		if t.refused || !t.token.Valid() {
			token, err := t.grant(r.Context(), t.token)
			if err != nil {
				return grantError(err)
			}
			t.token, t.refused = token, false
		}
		secrets.Add(t.token.AccessToken, t.token.RefreshToken)
		setDefault(r.Header, "Authorization", t.token.Type()+" "+t.token.AccessToken)
		return nil
	})
}

// refuse drops the token that a request had, unless another request already has.
func (t *Tokens) refuse(r *http.Request) error {
	return t.locked(r.Context(), func() error {
		t.refused = t.refused || strings.HasSuffix(r.Header.Get("Authorization"), " "+t.token.AccessToken)
		return nil
	})
}

// grantError leaves out the server's body, which may hold tokens.
func grantError(err error) error {
	refusal, ok := errors.AsType[*oauth2.RetrieveError](err)
	if !ok || refusal.Response == nil {
		return fmt.Errorf("get an OAuth2 token: %w", err)
	}
	err = fmt.Errorf("get an OAuth2 token: the server answered %s", strings.TrimSpace(refusal.Response.Status+" "+refusal.ErrorCode))
	if transient(refusal.Response.StatusCode) {
		return err
	}
	return permanent{err}
}
