package script

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"net/url"
	"path"
	"time"

	"go.starlark.net/starlark"

	"github.com/interlace-go/interlace/connector/internal/web"
)

// options are the arguments that every request takes.
type options struct {
	url              string
	headers, params  *starlark.Dict
	timeout, backoff seconds
	retry            int
	auth             starlark.Sequence
	cert, key, ca    string
}

// options unpacks the call's arguments: url, then own, then the rest of the shared ones.
func (c call) options(own ...any) (*options, error) {
	o := &options{timeout: seconds(c.Policy.Timeout), backoff: seconds(c.Policy.Backoff), retry: c.Policy.Retries}
	return o, c.unpack(append(append([]any{"url", &o.url}, own...),
		"headers??", &o.headers, "params??", &o.params, "timeout??", &o.timeout, "retry??", &o.retry, "backoff??", &o.backoff,
		"auth??", &o.auth, "cert??", &o.cert, "key??", &o.key, "ca??", &o.ca)...)
}

// content is a request's body.
type content struct {
	mediaType string
	bytes     []byte
}

func request(method string) func(call) (starlark.Value, error) {
	return func(c call) (starlark.Value, error) {
		var value starlark.Value
		var fields *starlark.Dict
		var raw data
		o, err := c.options("json??", &value, "data??", &fields, "body??", &raw)
		if err != nil {
			return nil, err
		}
		var bodies []content
		if value != nil {
			text, err := callJSON("encode", value)
			if err != nil {
				return nil, err
			}
			bodies = append(bodies, content{"application/json", []byte(Text(text))})
		}
		if fields != nil {
			bodies = append(bodies, content{"application/x-www-form-urlencoded", []byte(form(fields).Encode())})
		}
		if raw != "" {
			bodies = append(bodies, content{bytes: []byte(raw)})
		}
		if len(bodies) > 1 {
			return nil, errors.New("give only one of json, data and body")
		}
		return c.send(method, o, append(bodies, content{})[0])
	}
}

func (c call) upload() (starlark.Value, error) {
	var file, field, filename string
	var fields *starlark.Dict
	o, err := c.options("file", &file, "field??", &field, "filename??", &filename, "fields??", &fields)
	if err != nil {
		return nil, err
	}
	payload, err := c.readFile(file)
	if err != nil {
		return nil, err
	}
	var body bytes.Buffer
	w := multipart.NewWriter(&body)
	for name, values := range form(fields) {
		for _, value := range values {
			err = cmp.Or(err, w.WriteField(name, value))
		}
	}
	part, failed := w.CreateFormFile(cmp.Or(field, "file"), cmp.Or(filename, path.Base(file)))
	if failed == nil {
		_, failed = part.Write(payload)
	}
	if err := cmp.Or(err, failed, w.Close()); err != nil {
		return nil, err
	}
	return c.send(http.MethodPost, o, content{w.FormDataContentType(), body.Bytes()})
}

// form repeats a name for each item of a list, and leaves out None.
func form(d *starlark.Dict) url.Values {
	values := url.Values{}
	if d == nil {
		return values
	}
	for name, v := range d.Entries() {
		if list, ok := v.(starlark.Sequence); ok {
			values[Text(name)] = texts(list)
		} else if v != starlark.None {
			values.Set(Text(name), Text(v))
		}
	}
	return values
}

func (c call) send(method string, o *options, body content) (_ starlark.Value, err error) {
	if o.timeout == 0 || o.retry < 0 {
		return nil, errors.New("timeout must be above 0, and retry 0 or more")
	}
	r := web.Request{
		Method: method, URL: o.url, Query: form(o.params), Header: http.Header{},
		Policy: web.Policy{Timeout: time.Duration(o.timeout), Backoff: time.Duration(o.backoff), Retries: o.retry},
	}
	if len(body.bytes) > 0 {
		r.Body, r.ContentLength = func() (io.Reader, error) { return bytes.NewReader(body.bytes), nil }, int64(len(body.bytes))
	}
	if body.mediaType != "" {
		r.Header.Set("Content-Type", body.mediaType)
	}
	for name, values := range form(o.headers) {
		r.Header[http.CanonicalHeaderKey(name)] = values
	}
	if r.Auth, err = password(o.auth); err != nil {
		return nil, err
	}
	if r.TLS, err = c.tls(o); err != nil {
		return nil, err
	}
	resp, err := c.Client.Do(c.ctx, r)
	if err != nil {
		return nil, err
	}
	return newResponse(resp), nil
}

func password(auth starlark.Sequence) (web.Auth, error) {
	if auth == nil {
		return nil, nil
	}
	parts := append(texts(auth), "basic")
	if auth.Len() < 2 || auth.Len() > 3 || parts[2] != "basic" && parts[2] != "digest" {
		return nil, errors.New(`auth must be (user, pass) or (user, pass, "digest")`)
	}
	return web.Password{User: parts[0], Pass: parts[1], Digest: parts[2] == "digest"}, nil
}

func (c call) tls(o *options) (*tls.Config, error) {
	if o.cert+o.key+o.ca == "" {
		return nil, nil
	}
	config := new(tls.Config)
	if o.ca != "" {
		pem, err := c.readFile(o.ca)
		if err != nil {
			return nil, err
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("%s holds no PEM certificate", o.ca)
		}
	}
	if o.cert+o.key == "" {
		return config, nil
	}
	cert, certErr := c.readFile(cmp.Or(o.cert, o.key))
	key, keyErr := c.readFile(cmp.Or(o.key, o.cert))
	pair, err := tls.X509KeyPair(cert, key)
	config.Certificates = []tls.Certificate{pair}
	return config, cmp.Or(certErr, keyErr, err)
}
