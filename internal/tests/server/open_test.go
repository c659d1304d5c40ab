package server

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/interlace-go/interlace/engine/mysql"
	"github.com/interlace-go/interlace/engine/postgres"
	"github.com/interlace-go/interlace/engine/trino"
	"github.com/interlace-go/interlace/internal/testserver"
)

const secret = "hunter2"

func openError(t *testing.T, server, dsn string) error {
	var err error
	switch server {
	case "postgres":
		_, err = postgres.Open(t.Context(), postgres.Config{DSN: dsn})
	case "mysql":
		_, err = mysql.Open(t.Context(), mysql.Config{DSN: dsn})
	case "trino":
		_, err = trino.Open(t.Context(), trino.Config{DSN: dsn})
	}
	if err == nil {
		t.Fatalf("%s opened", dsn)
	}
	if dump := dumpError(err); strings.Contains(dump, secret) {
		t.Errorf("%s: the password is in %s", dsn, dump)
	}
	return err
}

// dumpError prints an error and all that it wraps.
func dumpError(err error) string {
	dump := fmt.Sprintf("%v %#v", err, err)
	switch e := err.(type) { //nolint:errorlint // walks the chain itself
	case interface{ Unwrap() error }:
		dump += dumpError(e.Unwrap())
	case interface{ Unwrap() []error }:
		for _, inner := range e.Unwrap() {
			dump += dumpError(inner)
		}
	}
	return dump
}

// hangUp returns the address of a listener that closes every connection.
func hangUp(t *testing.T) string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { l.Close() })
	go func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			conn.Close()
		}
	}()
	return l.Addr().String()
}

func TestMistypedDSNsKeepTheirSecret(t *testing.T) {
	t.Parallel()
	echo := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(http.StatusUnauthorized)
		fmt.Fprint(w, r.Header)
	}))
	defer echo.Close()
	fill := strings.NewReplacer("SECRET", secret, "ADDR", hangUp(t), "ECHO", echo.Listener.Addr().String())
	for server, dsns := range map[string][]string{
		"postgres": {
			"postgres://u:SECRET@ADDR/db",
			"postgres://u:SECRET%zz@ADDR/db",
			"postgres://u%3ASECRET@ADDR/db",
			"postgres://ADDR/u:SECRET",
			"postgres://u@ADDR/db?password=SECRET&sslmode=SECRET",
			"user=u password='SECRET",
		},
		"mysql": {
			"u:SECRET@tcp(ADDR)/db",
			"u:SECRET@tcp(ADDR/db",
			"u:SECRET/db",
			"u:x@SECRET(ADDR)/db",
			"u@tcp(ADDR)/db?parseTime=SECRET",
		},
		"trino": {
			"http://u:SECRET@ECHO?catalog=c",
			"https://u:SECRET%zz@ECHO?catalog=c",
			"https://u:SECRET@ECHO?catalog=c",
			"http://u@ECHO?catalog=c&extra_credentials=SECRET",
			"http://u@ECHO?catalog=c&extra_credentials=key:SECRET",
		},
	} {
		for _, dsn := range dsns {
			if err := openError(t, server, fill.Replace(dsn)); !strings.HasPrefix(err.Error(), server+": ") {
				t.Errorf("%s: %v", dsn, err)
			}
		}
	}
}

func TestWrongPasswordIsExplained(t *testing.T) {
	password := regexp.MustCompile(`:[^:@]*@`)
	for _, s := range []*testserver.Server{testserver.Postgres, testserver.MySQL} {
		t.Run(s.Name, func(t *testing.T) {
			s.Need(t)
			dsn := password.ReplaceAllString(os.Getenv("INTERLACE_TEST_"+strings.ToUpper(s.Name)), ":"+secret+"@")
			if err := openError(t, s.Name, dsn); !strings.Contains(err.Error(), "the user or the password is wrong") {
				t.Errorf("got %v", err)
			}
		})
	}
}
