package embedded

import (
	"context"
	"fmt"
	"time"

	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/server/common/authorization"
	"go.temporal.io/server/common/cluster"
	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/membership/static"
	"go.temporal.io/server/common/metrics"
	"go.temporal.io/server/common/primitives"
	"go.temporal.io/server/temporal"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
)

const clusterName = "active"

var servicePorts = map[primitives.ServiceName]int{
	primitives.FrontendService:         frontendPort,
	primitives.InternalFrontendService: internalFrontendPort,
	primitives.HistoryService:          historyPort,
	primitives.MatchingService:         matchingPort,
	primitives.WorkerService:           workerPort,
}

func (s *Server) startServices(at endpoint, state, visibility *database) (err error) {
	defer catchFatal(&err)
	cfg, err := serverConfig(at, state, visibility)
	if err != nil {
		return err
	}
	// With fixed hosts no time goes on finding out that the members of the last run are dead.
	hosts := map[primitives.ServiceName]static.Hosts{}
	var names []string
	for name, port := range servicePorts {
		hosts[name] = static.SingleLocalHost(at.address(port))
		names = append(names, string(name))
	}
	internode, err := s.dialInternode(at, cfg.Global.TLS)
	if err != nil {
		return err
	}
	nameBuild()
	guard := tokenGuard{bearer: "Bearer " + at.Token}
	server, err := temporal.NewServer(
		temporal.WithConfig(cfg),
		temporal.ForServices(names),
		temporal.WithStaticHosts(hosts),
		temporal.WithDynamicConfigClient(tuning()),
		temporal.WithTLSConfigFactory(internode.tls),
		temporal.WithClientFactoryProvider(internode),
		temporal.WithLogger(s.log),
		temporal.WithCustomMetricsHandler(metrics.NoopMetricsHandler),
		temporal.WithAuthorizer(guard),
		temporal.WithClaimMapper(func(*config.Config) authorization.ClaimMapper { return guard }),
	)
	if err != nil {
		return err
	}
	s.onClose(server.Stop)
	if err := server.Start(); err != nil {
		return err
	}
	// The frontend would wait a second for long polls, whose callers lose nothing when they are cut off.
	if frontend, err := grpcServerOf(server, primitives.FrontendService); err == nil {
		s.onClose(func() error { frontend.Stop(); return nil })
	}
	s.onClose(s.shortcut.close)
	if err := s.shortcut.open(server); err != nil {
		s.log.to.Warn("calls within the process take the network, which is slower", "cause", err)
	}
	return nil
}

func serverConfig(at endpoint, state, visibility *database) (*config.Config, error) {
	internode, err := internodeTLS()
	if err != nil {
		return nil, err
	}
	cfg := &config.Config{
		Global: config.Global{
			Membership: config.Membership{BroadcastAddress: loopback},
			TLS:        config.RootTLS{Internode: internode},
		},
		Persistence: config.Persistence{
			DefaultStore: "state", VisibilityStore: "visibility", NumHistoryShards: 1,
			DataStores: map[string]config.DataStore{"state": {SQL: state.config}, "visibility": {SQL: visibility.config}},
		},
		ClusterMetadata: &cluster.Config{
			FailoverVersionIncrement: 10, MasterClusterName: clusterName, CurrentClusterName: clusterName,
			ClusterInformation: map[string]cluster.ClusterInformation{
				clusterName: {Enabled: true, InitialFailoverVersion: 1, RPCAddress: at.address(frontendPort)},
			},
		},
		DCRedirectionPolicy: config.DCRedirectionPolicy{Policy: "noop"},
		Services:            map[string]config.Service{},
	}
	for name, port := range servicePorts {
		cfg.Services[string(name)] = config.Service{RPC: config.RPC{GRPCPort: at.Port + port, BindOnIP: loopback}}
	}
	return cfg, nil
}

// bearer sends the token with each call.
type bearer string

func (b bearer) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return map[string]string{"authorization": "Bearer " + string(b)}, nil
}

func (bearer) RequireTransportSecurity() bool { return false }

// connect opens the server's connection to itself, and waits until the namespace is served.
func (s *Server) connect(ctx context.Context) (err error) {
	s.conn, err = grpc.NewClient("passthrough:///"+s.Address, grpc.WithNoProxy(),
		grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithPerRPCCredentials(bearer(s.Token)))
	if err != nil {
		return err
	}
	s.onClose(s.conn.Close)
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	_, err = workflowservice.NewWorkflowServiceClient(s.conn).DescribeNamespace(ctx,
		&workflowservice.DescribeNamespaceRequest{Namespace: Namespace}, grpc.WaitForReady(true))
	if err != nil {
		return fmt.Errorf("wait for its first answer: %w", err)
	}
	return nil
}
