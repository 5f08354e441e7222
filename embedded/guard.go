package embedded

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/subtle"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"time"

	"go.temporal.io/server/common/authorization"
	"go.temporal.io/server/common/config"
)

func sameSecret(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }

// A tokenGuard lets the bearer of the token do everything, and others nothing.
type tokenGuard struct{ bearer string }

func (g tokenGuard) GetClaims(info *authorization.AuthInfo) (*authorization.Claims, error) {
	if !sameSecret(info.AuthToken, g.bearer) {
		return &authorization.Claims{}, nil
	}
	return &authorization.Claims{System: authorization.RoleAdmin}, nil
}

func (tokenGuard) Authorize(_ context.Context, claims *authorization.Claims, _ *authorization.CallTarget) (authorization.Result, error) {
	if claims == nil || claims.System != authorization.RoleAdmin {
		return authorization.Result{Decision: authorization.DecisionDeny, Reason: "the server wants its token; see `steady env`"}, nil
	}
	return authorization.Result{Decision: authorization.DecisionAllow}, nil
}

// internodeTLS closes the ports on which the server's parts call each other, and which ask for no token, to all who
// lack a certificate that exists only in this process.
func internodeTLS() (config.GroupTLS, error) {
	const name = "steady-internode"
	public, private, err := ed25519.GenerateKey(rand.Reader)
	if err != nil {
		return config.GroupTLS{}, err
	}
	template := &x509.Certificate{
		DNSNames:  []string{name},
		NotBefore: time.Unix(0, 0), NotAfter: time.Now().AddDate(100, 0, 0),
		KeyUsage:    x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
		IsCA:        true, BasicConstraintsValid: true,
	}
	certDER, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		return config.GroupTLS{}, err
	}
	keyDER, err := x509.MarshalPKCS8PrivateKey(private)
	if err != nil {
		return config.GroupTLS{}, err
	}
	cert := inlinePEM("CERTIFICATE", certDER)
	return config.GroupTLS{
		Server: config.ServerTLS{
			CertData: cert, KeyData: inlinePEM("PRIVATE KEY", keyDER), ClientCAData: []string{cert}, RequireClientAuth: true,
		},
		Client: config.ClientTLS{ServerName: name, RootCAData: []string{cert}},
	}, nil
}

func inlinePEM(kind string, der []byte) string {
	return base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}
