package embedded

import (
	"errors"

	"go.temporal.io/server/client"
	"go.temporal.io/server/common"
	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/dynamicconfig"
	"go.temporal.io/server/common/log"
	"go.temporal.io/server/common/membership"
	"go.temporal.io/server/common/metrics"
	"go.temporal.io/server/common/rpc"
	"go.temporal.io/server/common/rpc/encryption"
	"go.temporal.io/server/common/testing/testhooks"
	"google.golang.org/grpc"
)

// internode holds the connections on which the server's parts call history and matching, by way of the shortcut.
type internode struct {
	tls               encryption.TLSConfigProvider
	history, matching *grpc.ClientConn
}

func (s *Server) dialInternode(at endpoint, settings config.RootTLS) (*internode, error) {
	provider, err := encryption.NewTLSConfigProviderFromConfig(settings, metrics.NoopMetricsHandler, s.log, nil)
	if err != nil {
		return nil, err
	}
	tls, err := provider.GetInternodeClientConfig()
	if err != nil {
		return nil, err
	}
	dial := func(port int) (*grpc.ClientConn, error) {
		conn, err := rpc.Dial(at.address(port), tls, s.log, metrics.NoopMetricsHandler, s.shortcut.dialOption())
		if err == nil {
			// The server may have closed it already.
			s.onClose(func() error { _ = conn.Close(); return nil })
		}
		return conn, err
	}
	history, historyErr := dial(historyPort)
	matching, err := dial(matchingPort)
	return &internode{provider, history, matching}, errors.Join(historyErr, err)
}

// NewFactory is Temporal's own, but for the two connections.
func (n *internode) NewFactory(stock common.RPCFactory, monitor membership.Monitor, handler metrics.Handler,
	settings *dynamicconfig.Collection, hooks testhooks.TestHooks, shards int32, logger, throttled log.Logger,
) client.Factory {
	return client.NewFactoryProvider().NewFactory(connections{stock, n}, monitor, handler, settings, hooks, shards, logger, throttled)
}

type connections struct {
	common.RPCFactory
	*internode
}

func (c connections) CreateHistoryGRPCConnection(string) *grpc.ClientConn  { return c.history }
func (c connections) CreateMatchingGRPCConnection(string) *grpc.ClientConn { return c.matching }
