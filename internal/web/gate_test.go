package web

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestGate(t *testing.T) {
	s := newSite(t, unused)
	visit := s.request(http.MethodGet, "/?token="+s.token, "")
	visit.Header.Del("Authorization")
	login := s.do(visit)
	require.Equal(t, http.StatusSeeOther, login.status)
	cookie, err := http.ParseSetCookie(login.header.Get("Set-Cookie"))
	require.NoError(t, err)
	assert.True(t, cookie.HttpOnly)
	assert.Equal(t, http.SameSiteLaxMode, cookie.SameSite)
	assert.NotContains(t, cookie.String()+login.header.Get("Location"), s.token)

	type headers = map[string]string
	const list = "/api/conversations"
	jar, key, bearer := cookie.Name+"="+cookie.Value, strings.TrimPrefix(login.header.Get("Location"), "/#key="), "Bearer "+s.token
	for name, c := range map[string]struct {
		path    string
		headers headers
		want    int
	}{
		"the page without a login":      {"/", nil, 401},
		"the API without a login":       {list, nil, 401},
		"a wrong token in the link":     {"/?token=wrong", nil, 401},
		"a wrong bearer":                {list, headers{"Authorization": "Bearer wrong"}, 401},
		"the bearer":                    {list, headers{"Authorization": bearer}, 200},
		"the page with the cookie":      {"/", headers{"Cookie": jar}, 200},
		"the cookie as other ports see": {list, headers{"Cookie": jar}, 401},
		"the cookie in the key's place": {list, headers{"Cookie": jar, keyHeader: cookie.Value}, 401},
		"the key alone":                 {list, headers{keyHeader: key}, 401},
		"the cookie and the key":        {list, headers{"Cookie": jar, keyHeader: key}, 200},
		"another site's name":           {list, headers{"Authorization": bearer, "Host": "example.test"}, 403},
		"a tunnel":                      {list, headers{"Authorization": bearer, "Host": "localhost:9", "Origin": "http://localhost:9"}, 200},
		"another port's origin":         {list, headers{"Authorization": bearer, "Origin": "http://127.0.0.1:9"}, 403},
		"an opaque origin":              {list, headers{"Authorization": bearer, "Origin": "null"}, 403},
	} {
		r := s.request(http.MethodGet, c.path, "")
		r.Header.Del("Authorization")
		for header, value := range c.headers {
			r.Header.Set(header, value)
		}
		r.Host = c.headers["Host"]
		got := s.do(r)
		assert.Equal(t, c.want, got.status, name)
		assert.Contains(t, got.header.Get("Content-Security-Policy"), "default-src 'none'", name)
	}
}

func TestTokenLastsAndIsTheOwnersAlone(t *testing.T) {
	home := t.TempDir()
	path := filepath.Join(home, "web", "token")
	first, err := loadToken(t.Context(), home)
	require.NoError(t, err)
	second, err := loadToken(t.Context(), home)
	require.NoError(t, err)
	assert.Equal(t, first, second)

	require.NoError(t, os.WriteFile(path, []byte("\n"), 0))
	_, err = loadToken(t.Context(), home)
	assert.ErrorContains(t, err, "too short")
	require.NoError(t, os.Chmod(path, 0o644))
	_, err = loadToken(t.Context(), home)
	assert.ErrorContains(t, err, "other users")
}

func TestATakenUsualPortGivesWayToAnother(t *testing.T) {
	home := t.TempDir()
	first, err := listen("", home)
	require.NoError(t, err)
	defer first.Close()
	second, err := listen("", home)
	require.NoError(t, err)
	defer second.Close()
	assert.NotEqual(t, first.Addr().String(), second.Addr().String())
	assert.Equal(t, loopback, hostname(second.Addr().String()))
}
