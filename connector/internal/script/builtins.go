package script

import (
	"context"
	"crypto/hmac"
	"crypto/md5"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"hash"
	"maps"
	"net/http"
	"strings"
	"time"

	"github.com/google/uuid"
	starjson "go.starlark.net/lib/json"
	starmath "go.starlark.net/lib/math"
	startime "go.starlark.net/lib/time"
	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"
)

type functions map[string]func(call) (starlark.Value, error)

func (fs functions) values(prefix string) starlark.StringDict {
	values := starlark.StringDict{}
	for name, f := range fs {
		values[name] = builtin(prefix+name, f)
	}
	return values
}

func module(name string, fs functions) *starlarkstruct.Module {
	return &starlarkstruct.Module{Name: name, Members: fs.values(name + ".")}
}

// builtins hold no state: each finds its session through the thread.
var builtins = newBuiltins()

func newBuiltins() starlark.StringDict {
	all := functions{
		"glob": call.glob, "read_text": call.readText, "read_blob": call.readBlob, "file_exists": call.fileExists, "md5_file": call.md5File,
		"md5": digest(md5.New), "sha256": digest(sha256.New), "hmac_sha256": call.hmacSHA256,
		"base64_encode": call.base64Encode, "base64_decode": call.base64Decode, "uuid": call.uuid,
		"lookup": call.lookup, "abort": call.abort, "sleep": call.sleep,
	}.values("")
	json := module("json", functions{"decode": call.jsonDecode})
	for name, f := range starjson.Module.Members {
		if !json.Members.Has(name) {
			json.Members[name] = f
		}
	}
	maps.Copy(all, starlark.StringDict{
		"json": json, "time": startime.Module, "math": starmath.Module,
		"http": module("http", functions{
			"get": request(http.MethodGet), "post": request(http.MethodPost), "put": request(http.MethodPut),
			"patch": request(http.MethodPatch), "delete": request(http.MethodDelete), "upload": call.upload,
		}),
		"env":         module("env", functions{"get": call.envGet, "set": call.envSet}),
		"yaml":        module("yaml", functions{"encode": call.yamlEncode, "decode": call.yamlDecode}),
		"xml":         module("xml", functions{"encode": call.xmlEncode, "decode": call.xmlDecode}),
		"csv":         module("csv", functions{"encode": call.csvEncode, "decode": call.csvDecode}),
		"lib_helpers": module("lib_helpers", functions{"to_json_schema": call.toJSONSchema}),
	})
	return all
}

func (c call) envGet() (starlark.Value, error) {
	var name string
	var fallback starlark.Value = starlark.None
	if err := c.unpack("name", &name, "default?", &fallback); err != nil {
		return nil, err
	}
	if value, ok := c.env.Load(name); ok {
		return FromGo(value), nil
	}
	value, ok, err := c.LookupEnv(name)
	if err != nil || !ok {
		return fallback, err
	}
	c.Client.Secrets.Add(value)
	return starlark.String(value), nil
}

func (c call) envSet() (starlark.Value, error) {
	var name, value string
	if err := c.unpack("name", &name, "value", &value); err != nil {
		return nil, err
	}
	c.Client.Secrets.Add(value)
	c.env.Store(name, value)
	return starlark.None, nil
}

func digest(newHash func() hash.Hash) func(call) (starlark.Value, error) {
	return func(c call) (starlark.Value, error) {
		var text data
		err := c.unpack("text", &text)
		return sum(newHash(), text), err
	}
}

func sum(h hash.Hash, text data) starlark.Value {
	h.Write([]byte(text))
	return starlark.String(hex.EncodeToString(h.Sum(nil)))
}

func (c call) hmacSHA256() (starlark.Value, error) {
	var key, text data
	err := c.unpack("key", &key, "text", &text)
	return sum(hmac.New(sha256.New, []byte(key)), text), err
}

func (c call) base64Encode() (starlark.Value, error) {
	var text data
	err := c.unpack("text", &text)
	encoded := base64.StdEncoding.EncodeToString([]byte(text))
	if c.Hide(string(text)) != string(text) {
		c.Client.Secrets.Add(encoded)
	}
	return starlark.String(encoded), err
}

// base64Decode takes either alphabet, padded or not.
func (c call) base64Decode() (starlark.Value, error) {
	var text data
	if err := c.unpack("text", &text); err != nil {
		return nil, err
	}
	decoded, err := base64.RawStdEncoding.DecodeString(strings.NewReplacer("-", "+", "_", "/", "=", "").Replace(string(text)))
	return starlark.String(decoded), err
}

func (c call) uuid() (starlark.Value, error) { return starlark.String(uuid.NewString()), c.unpack() }

func (c call) abort() (starlark.Value, error) {
	if err := c.unpack(); err != nil {
		return nil, err
	}
	return nil, ErrAbort
}

func (c call) sleep() (starlark.Value, error) {
	var d seconds
	if err := c.unpack("seconds", &d); err != nil {
		return nil, err
	}
	return starlark.None, Sleep(c.ctx, time.Duration(d))
}

// Sleep waits for d, or until ctx ends.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// lookup answers under the keys as the lib gave them.
func (c call) lookup() (starlark.Value, error) {
	var table, key, value string
	var where starlark.Iterable
	if err := c.unpack("table", &table, "key", &key, "value", &value, "where", &where); err != nil {
		return nil, err
	}
	var keys []string
	given := map[string]starlark.Value{}
	for k := range starlark.Elements(where) {
		keys, given[Text(k)] = append(keys, Text(k)), k
	}
	pairs, err := c.Lookup(c.ctx, table, key, value, keys)
	if err != nil {
		return nil, err
	}
	found := new(starlark.Dict)
	for _, pair := range pairs {
		if k, ok := given[Text(FromGo(pair[0]))]; ok {
			if err := found.SetKey(k, FromGo(pair[1])); err != nil {
				return nil, err
			}
		}
	}
	return found, nil
}
