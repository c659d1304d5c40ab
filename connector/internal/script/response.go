package script

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.starlark.net/starlark"

	"github.com/interlace-go/interlace/connector/internal/web"
)

// response decodes its body only if the lib asks.
type response struct {
	*web.Response
	json func() starlark.Value
}

func newResponse(r *web.Response) *response {
	return &response{r, sync.OnceValue(func() starlark.Value {
		if v, err := decodeJSON(r.Body); err == nil {
			return v
		}
		return starlark.None
	})}
}

func (r *response) String() string        { return fmt.Sprintf("<response %d>", r.Status) }
func (r *response) Type() string          { return "response" }
func (r *response) Freeze()               { r.json().Freeze() }
func (r *response) Truth() starlark.Bool  { return true }
func (r *response) Hash() (uint32, error) { return 0, errors.New("unhashable type: response") }
func (r *response) AttrNames() []string {
	return []string{"headers", "json", "ok", "status_code", "text"}
}

func (r *response) Attr(name string) (starlark.Value, error) {
	switch name {
	case "status_code":
		return starlark.MakeInt(r.Status), nil
	case "ok":
		return starlark.Bool(r.Status/100 == 2), nil
	case "text":
		return starlark.String(r.Body), nil
	case "json":
		return r.json(), nil
	case "headers":
		return r.headers(), nil
	}
	return nil, nil
}

// headers has each name twice, as in Content-Type and content-type.
func (r *response) headers() *starlark.Dict {
	d := NewDict()
	for _, name := range slices.Sorted(maps.Keys(r.Header)) {
		value := strings.Join(r.Header[name], ", ")
		d.Put(http.CanonicalHeaderKey(name), value)
		d.Put(strings.ToLower(name), value)
	}
	d.Put("_links", r.links())
	return d.Dict
}

var (
	link     = regexp.MustCompile(`<([^>]*)>((?:"[^"]*"|[^,<"])*)`)
	relation = regexp.MustCompile(`(?i);\s*rel\s*=\s*(?:"([^"]*)"|([^\s;]+))`)
)

// links maps the relations of the Link header to absolute URLs.
func (r *response) links() map[string]any {
	links := map[string]any{}
	for _, found := range link.FindAllStringSubmatch(strings.Join(r.Header.Values("Link"), ", "), -1) {
		target, err := r.URL.Parse(found[1])
		if rel := relation.FindStringSubmatch(found[2]); rel != nil && err == nil {
			for name := range strings.FieldsSeq(rel[1] + rel[2]) {
				links[strings.ToLower(name)] = target.String()
			}
		}
	}
	return links
}
