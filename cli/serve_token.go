package cli

import (
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"net/http"
	"os"
	"strings"

	"github.com/interlace-go/interlace/service/console"
)

// tokenCharacters are safe in both a header and a cookie.
const tokenCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.~+/="

var errWrongToken = errors.New("the token is missing or wrong")

// token is a secret that admits its holder.
type token struct {
	text string
	// made is true if it is new with this start, so that the user must be told it.
	made bool
}

// tokenFrom reads an environment variable, or makes a token if that is empty.
func tokenFrom(variable string) (token, error) {
	text := os.Getenv(variable)
	if text == "" {
		return token{text: rand.Text(), made: true}, nil
	}
	if len(text) < 16 || strings.Trim(text, tokenCharacters) != "" {
		return token{}, usagef("%s must be at least 16 letters, digits or characters of -_.~+/=", variable)
	}
	return token{text: text}, nil
}

func (t token) matches(given string) bool {
	return subtle.ConstantTimeCompare([]byte(given), []byte(t.text)) == 1
}

// admit refuses a request unless t is its bearer token.
func (t token) admit(r *http.Request) error {
	if given, _ := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer "); !t.matches(given) {
		return errWrongToken
	}
	return nil
}

// tokenGate admits whoever has the token, as a bearer token or in a cookie.
type tokenGate struct {
	token  token
	cookie string
}

func (g tokenGate) authorize(r *http.Request) (console.Access, error) {
	given, bearer := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	if cookie, err := r.Cookie(g.cookie); err == nil && !bearer {
		given = cookie.Value
	}
	if !g.token.matches(given) {
		return console.Access{}, errWrongToken
	}
	return console.Access{User: "operator", Operate: true, Visible: console.Everything, Rows: console.Everything}, nil
}

// signIn turns the token in the printed link into a cookie, and takes it out of the address.
func (g tokenGate) signIn(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet || r.URL.Path != "/" || !g.token.matches(r.URL.Query().Get("token")) {
			next.ServeHTTP(w, r)
			return
		}
		http.SetCookie(w, &http.Cookie{Name: g.cookie, Value: g.token.text, Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode})
		w.Header().Set("Location", "./")
		w.WriteHeader(http.StatusSeeOther)
	})
}
