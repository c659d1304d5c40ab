// Sync fetches orders from a web API, totals them by customer, and pushes the
// totals that changed to a CRM. The API is a stand-in on this machine that pages,
// throttles, expires tokens and fails at random.
package main

import (
	"context"
	"embed"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net/http/httptest"
	"os"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/connector"
	"github.com/interlace-go/interlace/project"
)

//go:embed sync
var embedded embed.FS

func main() {
	if err := run(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, out io.Writer) error {
	api := newAPI()
	server := httptest.NewServer(api)
	defer server.Close()
	reg, err := load(server.URL)
	if err != nil {
		return err
	}
	wh, err := interlace.Open(ctx, interlace.Config{})
	if err != nil {
		return err
	}
	defer wh.Close()

	for _, edits := range []int{200, 3, 0} {
		api.trade(edits)
		res, err := wh.Build(ctx, reg)
		if err != nil {
			return err
		}
		var pushed int64
		if accounts, _ := res.Model("crm.accounts"); accounts.Push != nil {
			pushed = accounts.Push.Delivered
		}
		fmt.Fprintf(out, "%d edits in the shop: %d changes pushed, and the CRM has %d accounts\n", edits, pushed, len(api.accountsNow()))
	}
	return nil
}

// load reads the project, and gives its libs the few variables that they need.
func load(apiURL string) (*interlace.Registry, error) {
	files, err := fs.Sub(embedded, "sync")
	if err != nil {
		return nil, err
	}
	env := map[string]string{"API_URL": apiURL, "API_TOKEN_URL": apiURL + "/token", "API_CLIENT_ID": "sync", "API_CLIENT_SECRET": clientSecret}
	libs := connector.New(files, connector.Options{LookupEnv: func(name string) (string, bool) {
		value, ok := env[name]
		return value, ok
	}})
	proj, err := project.Load(files, project.Options{Connector: libs})
	if err != nil {
		return nil, err
	}
	reg := interlace.NewRegistry()
	return reg, proj.Register(reg.Scope)
}
