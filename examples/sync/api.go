package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"sync"
)

const (
	clientSecret = "not-a-real-secret"
	// tokenUses is how many requests a token serves.
	tokenUses = 15
)

type order struct {
	ID        int     `json:"id"`
	Customer  string  `json:"customerName"`
	Amount    float64 `json:"amount"`
	Cancelled bool    `json:"cancelled"`
	Revision  int     `json:"revision"`
}

// api is an unreliable shop and CRM in one.
type api struct {
	mu            sync.Mutex
	routes        *http.ServeMux
	trades, chaos *rand.Rand
	revision      int
	orders        map[int]order
	accounts      map[string]string
	// tokens holds the uses that each has left.
	tokens map[string]int
}

func newAPI() *api {
	a := &api{
		routes: http.NewServeMux(), trades: rand.New(rand.NewPCG(1, 1)), chaos: rand.New(rand.NewPCG(2, 2)),
		orders: map[int]order{}, accounts: map[string]string{}, tokens: map[string]int{},
	}
	a.routes.HandleFunc("POST /token", a.grant)
	a.routes.HandleFunc("GET /orders", a.unreliably(a.listOrders))
	a.routes.HandleFunc("PUT /accounts/{name}", a.unreliably(a.putAccount))
	a.routes.HandleFunc("DELETE /accounts/{name}", a.unreliably(func(_ http.ResponseWriter, r *http.Request) { delete(a.accounts, r.PathValue("name")) }))
	return a
}

func (a *api) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.routes.ServeHTTP(w, r)
}

// trade places, changes or cancels n orders.
func (a *api) trade(n int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for range n {
		a.revision++
		id := a.trades.IntN(150)
		a.orders[id] = order{id, fmt.Sprint("customer-", id%60), float64(a.trades.IntN(10000)) / 100, a.trades.IntN(3) == 0, a.revision}
	}
}

func (a *api) accountsNow() map[string]string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return maps.Clone(a.accounts)
}

func (a *api) grant(w http.ResponseWriter, r *http.Request) {
	if _, secret, _ := r.BasicAuth(); secret != clientSecret {
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	token := fmt.Sprint("token-", len(a.tokens))
	a.tokens["Bearer "+token] = tokenUses
	reply(w, map[string]any{"access_token": token, "expires_in": 3600})
}

func (a *api) unreliably(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		token := r.Header.Get("Authorization")
		if a.tokens[token] == 0 {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		a.tokens[token]--
		switch a.chaos.IntN(12) {
		case 0:
			w.Header().Set("Retry-After", "0")
			w.WriteHeader(http.StatusTooManyRequests)
		case 1:
			w.WriteHeader(http.StatusInternalServerError)
		case 2: // the work is done, but the answer is lost
			next(w, r)
			panic(http.ErrAbortHandler)
		default:
			next(w, r)
		}
	}
}

func (a *api) listOrders(w http.ResponseWriter, r *http.Request) {
	after, afterErr := strconv.Atoi(r.FormValue("after"))
	limit, limitErr := strconv.Atoi(r.FormValue("limit"))
	if cmp.Or(afterErr, limitErr) != nil || limit < 1 {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	page := []order{}
	for _, o := range a.orders {
		if o.Revision > after {
			page = append(page, o)
		}
	}
	slices.SortFunc(page, func(a, b order) int { return cmp.Compare(a.Revision, b.Revision) })
	if len(page) > limit {
		page = page[:limit]
		w.Header().Set("Link", fmt.Sprintf(`</orders?after=%d&limit=%d>; rel="next"`, page[limit-1].Revision, limit))
	}
	reply(w, page)
}

func (a *api) putAccount(w http.ResponseWriter, r *http.Request) {
	spent, err := io.ReadAll(r.Body)
	if err != nil {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	a.accounts[r.PathValue("name")] = string(spent)
}

func reply(w http.ResponseWriter, value any) {
	w.Header().Set("Content-Type", "application/json")
	if err := json.NewEncoder(w).Encode(value); err != nil {
		log.Print(err)
	}
}
