package tests

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/llm/llmtest"
	"github.com/steadyhands/steadyhands/tests/rig"
)

// fleetFront puts TLS before a Temporal service. It wants an API key or a client's certificate, where one is given.
func fleetFront(t *testing.T, service, key string, client *x509.Certificate) (address, authority string) {
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: service})
	plain := &http.Transport{Protocols: new(http.Protocols)}
	plain.Protocols.SetUnencryptedHTTP2(true)
	proxy.Transport, proxy.ErrorLog = plain, log.New(io.Discard, "", 0)
	front := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if key != "" && r.Header.Get("Authorization") != "Bearer "+key {
			maps.Copy(w.Header(), http.Header{"Content-Type": {"application/grpc"}, "Grpc-Status": {"16"}, "Grpc-Message": {"unknown API key"}})
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	front.EnableHTTP2, front.Config.ErrorLog = true, proxy.ErrorLog
	if client != nil {
		front.TLS = &tls.Config{ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: x509.NewCertPool()}
		front.TLS.ClientCAs.AddCert(client)
	}
	front.StartTLS()
	t.Cleanup(front.Close)
	return front.Listener.Addr().String(), fleetPEM(t, "CERTIFICATE", front.Certificate().Raw)
}

func fleetPEM(t *testing.T, kind string, der []byte) string {
	path := filepath.Join(t.TempDir(), "file.pem")
	require.NoError(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
	return path
}

func fleetClientCertificate(t *testing.T) (certificate *x509.Certificate, keyPath string) {
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	require.NoError(t, err)
	certificate, err = x509.ParseCertificate(der)
	require.NoError(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	require.NoError(t, err)
	return certificate, fleetPEM(t, "PRIVATE KEY", key)
}

func TestAFleetConnectsByTemporalsOwnConfiguration(t *testing.T) {
	team := fleetUser(t, llmtest.Replies(llmtest.Finish("Connected.")))
	service := team.Env["TEMPORAL_ADDRESS"]
	require.Zero(t, team.Temporal("operator", "namespace", "create", "--namespace", "team").Code)
	rig.Until(t, "the namespace", func() bool { return team.Temporal("workflow", "count", "--namespace", "team").Code == 0 })
	works := func(u *rig.User, id string) {
		fleetHost(u, "a").StartWorker(nil)
		assert.Equal(u.T, "Connected.\n", u.Must("run", "--empty", "--id", id, "Say so.").Stdout)
		assert.Zero(u.T, team.Temporal("workflow", "describe", "--namespace", "team", "--workflow-id", id).Code)
	}
	refused := func(u *rig.User, variable, value, cause string) {
		u = u.For(u.T, nil)
		u.Env[variable] = value
		for program, args := range map[string][]string{"starter": {"run", "--empty", "Say so."}, "worker": nil} {
			u.Program = program
			said := u.Expect(1, args...).Stderr
			assert.Contains(u.T, said, cause, program)
			assert.NotContains(u.T, said, "cloud-key", program)
		}
	}

	t.Run("variables, TLS and an API key", func(t *testing.T) {
		u := team.For(t, nil)
		u.Env["TEMPORAL_ADDRESS"], u.Env["TEMPORAL_TLS_SERVER_CA_CERT_PATH"] = fleetFront(t, service, "right-cloud-key", nil)
		u.Env["TEMPORAL_NAMESPACE"], u.Env["TEMPORAL_API_KEY"] = "team", "right-cloud-key"
		refused(u, "TEMPORAL_API_KEY", "wrong-cloud-key", "unknown API key")
		refused(u, "TEMPORAL_TLS_SERVER_NAME", "another.test", "certificate")
		refused(u, "TEMPORAL_NAMESPACE", "nobody", "nobody")
		works(u, "keyed")
	})

	t.Run("a profile and mutual TLS", func(t *testing.T) {
		u := team.For(t, nil)
		certificate, key := fleetClientCertificate(t)
		address, authority := fleetFront(t, service, "", certificate)
		u.Write("temporal.toml", fmt.Sprintf(`
[profile.production]
address = %[1]q
namespace = "team"
tls = { server_ca_cert_path = %[2]q, client_cert_path = %[3]q, client_key_path = %[4]q }

[profile.anonymous]
address = %[1]q
tls = { server_ca_cert_path = %[2]q }
`, address, authority, fleetPEM(t, "CERTIFICATE", certificate.Raw), key))
		delete(u.Env, "TEMPORAL_ADDRESS")
		delete(u.Env, "TEMPORAL_DISABLE_CONFIG_FILE")
		u.Env["TEMPORAL_CONFIG_FILE"], u.Env["TEMPORAL_PROFILE"] = filepath.Join(u.Workspace, "temporal.toml"), "production"
		refused(u, "TEMPORAL_PROFILE", "anonymous", "cannot reach Temporal at "+address)
		refused(u, "TEMPORAL_PROFILE", "prodution", "prodution")
		works(u, "mutual")
	})
}
