package web

import (
	"cmp"
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

const (
	loginLifetime = 30 * 24 * time.Hour
	keyHeader     = "Steady-Key"
	contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; " +
		"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types markdown"
)

// A gate admits requests that have the token, or what a browser earns by a visit with ?token=.
//
// Browsers send a host's cookies to all of its ports, so any local server that the user opens, the agent's own
// included, gets ours. The cookie therefore opens only the static files. The API also wants a key, which the page
// keeps in local storage, where no other port can read it.
type gate struct {
	token, key string
	cookie     http.Cookie
	// name is the host that was asked for, and address what came of it.
	name    string
	address *net.TCPAddr
	next    http.Handler
}

func newGate(token, listen string, address *net.TCPAddr, next http.Handler) *gate {
	derive := func(use string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(use+" "+token))) }
	return &gate{token: token, key: derive("key"), name: hostname(listen), address: address, next: next, cookie: http.Cookie{
		Name: fmt.Sprintf("steady_web_%d", address.Port), Value: derive("cookie"),
		Path: "/", MaxAge: int(loginLifetime.Seconds()), HttpOnly: true, SameSite: http.SameSiteLaxMode,
	}}
}

func (g *gate) loginURL() string {
	host := g.name
	if host == "" || g.address.IP.IsUnspecified() {
		host = loopback
	}
	return "http://" + net.JoinHostPort(host, strconv.Itoa(g.address.Port)) + "/?token=" + url.QueryEscape(g.token)
}

func (g *gate) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", contentPolicy)
	header.Set("Cross-Origin-Opener-Policy", "same-origin")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Referrer-Policy", "same-origin")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cache-Control", "no-store")
	switch {
	case !g.answersTo(hostname(r.Host)):
		turnAway(w, r, http.StatusForbidden, "This server does not answer to that host name. Open the link that `steady web` prints.")
	case !sameOrigin(r):
		turnAway(w, r, http.StatusForbidden, "Requests from other origins are refused.")
	case r.Method == http.MethodGet && r.URL.Path == "/" && sameSecret(r.URL.Query().Get("token"), g.token):
		http.SetCookie(w, &g.cookie)
		http.Redirect(w, r, "/#key="+g.key, http.StatusSeeOther)
	case g.admits(r):
		g.next.ServeHTTP(w, r)
	default:
		header.Set("WWW-Authenticate", "Bearer")
		turnAway(w, r, http.StatusUnauthorized, "This page wants its token. Open the link that `steady web` prints.")
	}
}

// answersTo refuses the names that another site could point at this machine. Any port will do, for tunnels.
func (g *gate) answersTo(host string) bool {
	if ip := net.ParseIP(host); ip != nil {
		return ip.IsLoopback() || !g.address.IP.IsLoopback()
	}
	return host == "localhost" || host != "" && host == g.name
}

func (g *gate) admits(r *http.Request) bool {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return sameSecret(token, g.token)
	}
	if cookie, err := r.Cookie(g.cookie.Name); err != nil || !sameSecret(cookie.Value, g.cookie.Value) {
		return false
	}
	// An EventSource cannot set a header.
	return !isAPI(r) || sameSecret(cmp.Or(r.Header.Get(keyHeader), r.URL.Query().Get("key")), g.key)
}

func turnAway(w http.ResponseWriter, r *http.Request, status int, why string) {
	if isAPI(r) {
		writeJSON(w, status, problem{Text: why})
	} else {
		http.Error(w, why, status)
	}
}

func sameOrigin(r *http.Request) bool {
	origin := r.Header.Get("Origin")
	return origin == "" || origin == "http://"+r.Host || origin == "https://"+r.Host
}

func isAPI(r *http.Request) bool { return strings.HasPrefix(r.URL.Path, "/api/") }

func hostname(address string) string { return strings.ToLower((&url.URL{Host: address}).Hostname()) }

func sameSecret(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }
