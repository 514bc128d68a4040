package web

import (
	"crypto/rand"
	"crypto/subtle"
	"net"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
)

// access decides who may see the job. On loopback the danger is a web site that points its own name at 127.0.0.1, which
// the Host header gives away. Anywhere else it is anybody, so they need a secret.
type access struct {
	host   string // as the user gave it
	port   int
	secret string // empty only on loopback
}

func newAccess(address string, bound *net.TCPAddr, secret string) access {
	host, _, _ := net.SplitHostPort(address) // net.Listen has accepted it
	if bound.IP.IsUnspecified() {
		if name, err := os.Hostname(); err == nil {
			host = name
		}
	}
	if secret == "" && !bound.IP.IsLoopback() {
		secret = rand.Text()
	}
	return access{host: host, port: bound.Port, secret: secret}
}

func (a access) url() string {
	u := url.URL{Scheme: "http", Host: net.JoinHostPort(a.host, strconv.Itoa(a.port)), Path: "/"}
	if a.secret != "" {
		u.RawQuery = url.Values{"secret": {a.secret}}.Encode()
	}
	return u.String()
}

func (a access) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("Referrer-Policy", "no-referrer")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		switch {
		case a.secret == "" && !a.isLocalName(r.Host):
			http.Error(w, "This page answers only to localhost.", http.StatusForbidden)
		case a.secret != "" && !a.hasSecret(r):
			http.Error(w, "This page needs its secret: open the address that the job printed.", http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// isLocalName allows any port, because a tunnel may change it.
func (a access) isLocalName(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	return strings.EqualFold(host, "localhost") || strings.EqualFold(host, a.host) || net.ParseIP(host).IsLoopback()
}

func (a access) hasSecret(r *http.Request) bool {
	given, ok := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	if !ok {
		given = r.URL.Query().Get("secret")
	}
	return subtle.ConstantTimeCompare([]byte(given), []byte(a.secret)) == 1
}
