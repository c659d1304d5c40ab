package connector

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/http"
	"net/url"
	"strings"

	"go.starlark.net/starlark"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
	"golang.org/x/oauth2/jwt"

	"github.com/interlace-go/interlace/connector/internal/script"
	"github.com/interlace-go/interlace/connector/internal/web"
	"github.com/interlace-go/interlace/fingerprint"
)

// session is one run of a lib.
type session struct {
	*script.Session
	path string
}

// dict calls a function that must return a dict, or, if optional, None.
func (s *session) dict(ctx context.Context, name string, args starlark.StringDict, optional bool) (*starlark.Dict, error) {
	v, err := s.Call(ctx, name, args)
	if d, ok := v.(*starlark.Dict); ok || err != nil || optional && v == starlark.None {
		return d, err
	}
	return nil, fmt.Errorf("%s: %s() must return a dict, not %s", s.path, name, v.Type())
}

// purpose is what a lib is run for.
type purpose int

const (
	toFetch purpose = iota
	toPush
)

func (c *Connector) start(ctx context.Context, l *lib, why purpose, env string, log *slog.Logger) (*session, error) {
	lookupEnv, err := c.environment()
	if err != nil {
		return nil, err
	}
	b := &binder{Connector: c, lookupEnv: lookupEnv, secrets: new(web.Secrets)}
	client := b.client(l.api)
	client.Pushes = why == toPush
	if b.err != nil {
		return nil, fmt.Errorf("%s: %w", l.path, b.err)
	}
	s, err := script.Start(ctx, l.program, script.Host{
		Files: c.files, LookupEnv: lookupEnv, Lookup: c.lookup(env), Client: client, Policy: l.policy, Log: log.With("lib", l.path),
	})
	return &session{s, l.path}, err
}

// binder fills in an API dict from the environment, and keeps its first error.
type binder struct {
	*Connector
	lookupEnv func(string) (string, bool, error)
	secrets   *web.Secrets
	err       error
}

func (b *binder) fail(err error) { b.err = cmp.Or(b.err, err) }

func (b *binder) variable(name string) string {
	value, _, err := b.lookupEnv(name)
	if err != nil {
		b.fail(fmt.Errorf(".env: %w", err))
	}
	return value
}

func (b *binder) value(s setting) string {
	if s.env == "" {
		return s.literal
	}
	value := b.variable(s.env)
	if value == "" {
		b.fail(fmt.Errorf("the environment variable %s is not set: set it, or add it to .env", s.env))
	}
	return value
}

func (b *binder) secret(s setting) string {
	value := b.value(s)
	if s.env != "" {
		b.secrets.Add(value)
	}
	return value
}

func (b *binder) optionalSecret(name string) string {
	value := b.variable(name)
	b.secrets.Add(value)
	return value
}

func (b *binder) client(a *api) *web.Client {
	client := &web.Client{Header: http.Header{}, Limiter: a.limiter, Transport: b.opts.Transport, Secrets: b.secrets}
	if a.baseURL.given() {
		var err error
		if client.Base, err = url.Parse(b.secret(a.baseURL)); err != nil || !web.Usable(client.Base) {
			b.fail(errors.New("base_url must start with http:// or https://"))
		}
	}
	for name, value := range a.headers {
		client.Header.Set(name, b.secret(value))
	}
	client.Auth = b.auth(a.auth)
	return client
}

func (b *binder) auth(a auth) web.Auth {
	switch {
	case a.env != "":
		return web.Key{Value: b.secret(setting{env: a.env}), Header: a.header, Param: a.param}
	case a.user.given() || a.pass.given():
		return web.Password{User: b.secret(a.user), Pass: b.secret(a.pass)}
	case a.provider != "":
		return b.provider(a.provider, a.scope)
	case a.serviceAccount.given():
		return b.serviceAccount(b.secret(a.serviceAccount), a.scope)
	}
	return nil
}

// shared returns the one keeper of tokens for an identity, since a refresh token may serve only once.
func (b *binder) shared(grant web.Grant, identity ...string) web.Auth {
	// A token request has the client's secret in its body, so it follows no redirect.
	client := &http.Client{Transport: b.opts.Transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	tokens, _ := b.tokens.LoadOrStore(fingerprint.Strings(identity...), web.NewTokens(func(ctx context.Context, last *oauth2.Token) (*oauth2.Token, error) {
		return grant(context.WithValue(ctx, oauth2.HTTPClient, client), last)
	}))
	return tokens.(*web.Tokens)
}

func (b *binder) provider(name, scope string) web.Auth {
	if grant, ok := b.opts.Providers[name]; ok {
		return b.shared(grant, "host", name)
	}
	prefix := strings.ToUpper(strings.NewReplacer("-", "_", ".", "_").Replace(name)) + "_"
	tokenURL, id := b.value(setting{env: prefix + "TOKEN_URL"}), b.value(setting{env: prefix + "CLIENT_ID"})
	secret, refresh := b.optionalSecret(prefix+"CLIENT_SECRET"), b.optionalSecret(prefix+"REFRESH_TOKEN")
	if refresh == "" {
		machine := &clientcredentials.Config{TokenURL: tokenURL, ClientID: id, ClientSecret: secret, Scopes: strings.Fields(scope)}
		return b.shared(func(ctx context.Context, _ *oauth2.Token) (*oauth2.Token, error) { return machine.Token(ctx) }, "client", tokenURL, id, secret, scope)
	}
	user := &oauth2.Config{Endpoint: oauth2.Endpoint{TokenURL: tokenURL}, ClientID: id, ClientSecret: secret}
	return b.shared(func(ctx context.Context, last *oauth2.Token) (*oauth2.Token, error) {
		expired := &oauth2.Token{RefreshToken: refresh}
		if last != nil {
			expired.RefreshToken = last.RefreshToken
		}
		return user.TokenSource(ctx, expired).Token()
	}, "refresh", tokenURL, id, secret, refresh)
}

// serviceAccount takes a key in Google's JSON form, or the path of one.
func (b *binder) serviceAccount(source, scope string) web.Auth {
	text := []byte(source)
	if !strings.HasPrefix(strings.TrimSpace(source), "{") {
		path, err := script.Local(source)
		if err == nil {
			text, err = fs.ReadFile(b.files, path)
		}
		if err != nil { // its text may be a mangled key
			b.fail(errors.New("service_account is neither a JSON key nor the path of one in the project"))
		}
	}
	var key struct {
		Email    string `json:"client_email"`
		Private  string `json:"private_key"`
		ID       string `json:"private_key_id"`
		TokenURL string `json:"token_uri"`
	}
	if json.Unmarshal(text, &key) != nil || key.Email == "" || key.Private == "" || key.TokenURL == "" {
		b.fail(errors.New("the service account's key must be JSON with client_email, private_key and token_uri"))
	}
	b.secrets.Add(key.Private)
	config := &jwt.Config{Email: key.Email, PrivateKey: []byte(key.Private), PrivateKeyID: key.ID, TokenURL: key.TokenURL, Scopes: strings.Fields(scope)}
	return b.shared(func(ctx context.Context, _ *oauth2.Token) (*oauth2.Token, error) {
		// Package jwt sends its request without the context.
		client := *ctx.Value(oauth2.HTTPClient).(*http.Client)
		client.Transport = bound{ctx, client.Transport}
		return config.TokenSource(context.WithValue(ctx, oauth2.HTTPClient, &client)).Token()
	}, "account", string(text), scope)
}

// bound ends requests with a context.
type bound struct {
	ctx  context.Context
	next http.RoundTripper
}

func (b bound) RoundTrip(r *http.Request) (*http.Response, error) {
	return b.next.RoundTrip(r.WithContext(b.ctx))
}
