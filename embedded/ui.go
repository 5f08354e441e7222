package embedded

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/labstack/echo/v4/middleware"
	uiconfig "github.com/temporalio/ui-server/v2/server/config"
	"github.com/temporalio/ui-server/v2/server/route"
	"github.com/temporalio/ui-server/v2/ui"
)

const loginLifetime = 30 * 24 * time.Hour

// serveUI serves the port that reserves the block, with or without pages. They are set up at the first visit.
func (s *Server) serveUI(listener net.Listener, enabled bool) {
	pages := http.NotFoundHandler()
	if enabled {
		s.UI = "http://" + listener.Addr().String()
		load := sync.OnceValues(func() (http.Handler, error) { return temporalUI(s.Address) })
		pages = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			handler, err := load()
			if err != nil {
				http.Error(w, "Cannot set up Temporal's UI: "+err.Error(), http.StatusInternalServerError)
				return
			}
			handler.ServeHTTP(w, r)
		})
	}
	gate := newLoginGate(listener.Addr().(*net.TCPAddr).Port, s.Token, pages)
	// The UI's own check for forged requests is off for requests that carry a token, as all do behind the gate.
	server := &http.Server{Handler: http.NewCrossOriginProtection().Handler(gate), ReadHeaderTimeout: time.Minute}
	served := make(chan struct{})
	go func() {
		defer close(served)
		_ = server.Serve(listener)
	}()
	s.onClose(func() error {
		defer func() { <-served }()
		return server.Close()
	})
}

func temporalUI(address string) (http.Handler, error) {
	settings, err := uiconfig.NewConfigProviderWithRefresh(&uiconfig.Config{
		TemporalGRPCAddress: address, EnableUI: true, DefaultNamespace: Namespace, DisableNewsFetch: true,
	})
	if err != nil {
		return nil, err
	}
	assets, err := ui.Assets()
	if err != nil {
		return nil, err
	}
	if assets, err = fs.Sub(assets, "local"); err != nil {
		return nil, err
	}
	router := echo.New()
	router.Use(middleware.Secure())
	if err := route.SetAPIRoutes(router, settings, nil); err != nil {
		return nil, err
	}
	route.SetRenderRoute(router, "")
	return router, route.SetUIRoutes(router, "", assets)
}

// A loginGate admits requests that have the token, or the cookie that a visit with ?token= earns.
type loginGate struct {
	port   int
	token  string
	cookie http.Cookie
	next   http.Handler
}

func newLoginGate(port int, token string, next http.Handler) *loginGate {
	// Browsers share cookies among a host's ports, so this one has the port in its name and is not the token itself.
	return &loginGate{port: port, token: token, next: next, cookie: http.Cookie{
		Name: fmt.Sprintf("steady_temporal_%d", port), Value: fmt.Sprintf("%x", sha256.Sum256([]byte("temporal ui "+token))),
		Path: "/", MaxAge: int(loginLifetime.Seconds()), HttpOnly: true, SameSite: http.SameSiteLaxMode,
	}}
}

func (g *loginGate) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case !isLocalName((&url.URL{Host: r.Host}).Hostname()):
		http.Error(w, fmt.Sprintf("Open this page as http://%s:%d.", loopback, g.port), http.StatusForbidden)
	case r.Method == http.MethodGet && sameSecret(r.URL.Query().Get("token"), g.token):
		g.login(w, r)
	case g.admits(r):
		r.Header.Set("Authorization", "Bearer "+g.token)
		g.next.ServeHTTP(w, r)
	default:
		http.Error(w, "This page wants the server's token. Open the link that `steady server status` prints.", http.StatusUnauthorized)
	}
}

// isLocalName refuses the names that a web page could point at this machine. Any port will do, for tunnels.
func isLocalName(host string) bool { return host == loopback || host == "localhost" || host == "::1" }

func (g *loginGate) login(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	query.Del("token")
	target := "/" + strings.TrimLeft(r.URL.EscapedPath(), "/")
	if len(query) > 0 {
		target += "?" + query.Encode()
	}
	http.SetCookie(w, &g.cookie)
	http.Redirect(w, r, target, http.StatusSeeOther)
}

func (g *loginGate) admits(r *http.Request) bool {
	cookie, err := r.Cookie(g.cookie.Name)
	return (err == nil && sameSecret(cookie.Value, g.cookie.Value)) || sameSecret(r.Header.Get("Authorization"), "Bearer "+g.token)
}
