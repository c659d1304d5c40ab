package console_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/service/console"
	"github.com/interlace-go/interlace/service/schedule"
)

func Example() {
	ctx := context.Background()
	must := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	wh, err := interlace.Open(ctx, interlace.Config{})
	must(err)
	defer wh.Close()
	reg := interlace.NewRegistry()
	must(reg.Register(interlace.Model{Name: "orders", SQL: `SELECT 1 AS id`}))
	sched, err := schedule.New(ctx, wh, reg, schedule.Options{})
	must(err)

	sessions := map[string]string{"s3cret": "ada"} // stands for the host's own sign-in
	handler, err := console.New(wh, reg, sched, console.Options{Authorize: func(r *http.Request) (console.Access, error) {
		cookie, err := r.Cookie("session")
		if err != nil || sessions[cookie.Value] == "" {
			return console.Access{}, errors.New("not signed in")
		}
		return console.Access{User: sessions[cookie.Value], Operate: true}, nil
	}})
	must(err)
	mux := http.NewServeMux()
	mux.Handle("/models/", http.StripPrefix("/models", handler))

	request, reply := httptest.NewRequest(http.MethodGet, "/models/api/status?model=orders", nil), httptest.NewRecorder()
	request.AddCookie(&http.Cookie{Name: "session", Value: "s3cret"})
	mux.ServeHTTP(reply, request)
	fmt.Print(reply.Body)
	// Output:
	// {"models":[{"model":"orders","overdue":false,"checksPassed":0,"checksTotal":0,"checks":"Checks 0 of 0 passed"}]}
}
