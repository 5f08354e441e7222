//go:build chaos && linux

// Temporald is the Temporal server that the fault suite kills: the frontend, history and matching services, on
// PostgreSQL.
//
//	temporald setup POSTGRES_ADDRESS
//	temporald serve POSTGRES_ADDRESS FRONTEND_PORT HISTORY_PORT MATCHING_PORT WORKER_PORT
package main

import (
	"errors"
	"io/fs"
	stdlog "log"
	"os"
	"strconv"

	"go.temporal.io/server/common/authorization"
	"go.temporal.io/server/common/cluster"
	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/dynamicconfig"
	"go.temporal.io/server/common/log"
	"go.temporal.io/server/common/membership/static"
	"go.temporal.io/server/common/metrics"
	"go.temporal.io/server/common/persistence/sql"
	"go.temporal.io/server/common/persistence/sql/sqlplugin"
	"go.temporal.io/server/common/persistence/sql/sqlplugin/postgresql"
	"go.temporal.io/server/common/primitives"
	"go.temporal.io/server/common/resolver"
	"go.temporal.io/server/schema"
	versions "go.temporal.io/server/schema/postgresql/v12"
	"go.temporal.io/server/temporal"
)

const loopback = "127.0.0.1"

var logger = log.NewZapLogger(log.BuildZapLogger(log.Config{Level: "error"}))

func main() {
	var err error
	switch args := os.Args[1:]; {
	case len(args) == 2 && args[0] == "setup":
		err = errors.Join(createSchema(args[1], "temporal", versions.Version), createSchema(args[1], "visibility", versions.VisibilityVersion))
	case len(args) == 6 && args[0] == "serve":
		err = serve(args[1], args[2:])
	default:
		err = errors.New("usage: temporald setup POSTGRES | serve POSTGRES PORT PORT PORT PORT")
	}
	if err != nil {
		stdlog.Fatal(err)
	}
}

func database(address, name string) *config.SQL {
	return &config.SQL{
		PluginName: postgresql.PluginName, ConnectAddr: address, ConnectProtocol: "tcp", User: "postgres",
		DatabaseName: name, MaxConns: 5, MaxIdleConns: 5,
	}
}

func administer(address, name string, work func(sqlplugin.AdminDB) error) error {
	db, err := sql.NewSQLAdminDB(sqlplugin.DbKindUnknown, database(address, name), resolver.NewNoopResolver(), logger, metrics.NoopMetricsHandler)
	if err != nil {
		return err
	}
	return errors.Join(work(db), db.Close())
}

func createSchema(address, name, version string) error {
	statements, err := fs.ReadFile(schema.Assets(), "postgresql/v12/"+name+"/schema.sql")
	if err != nil {
		return err
	}
	if err := administer(address, "postgres", func(db sqlplugin.AdminDB) error { return db.CreateDatabase(name) }); err != nil {
		return err
	}
	return administer(address, name, func(db sqlplugin.AdminDB) error {
		return errors.Join(db.Exec(string(statements)), db.CreateSchemaVersionTables(), db.UpdateSchemaVersion(name, version, version))
	})
}

func serve(postgres string, ports []string) error {
	cfg := &config.Config{
		Global: config.Global{Membership: config.Membership{BroadcastAddress: loopback}},
		Persistence: config.Persistence{
			DefaultStore: "temporal", VisibilityStore: "visibility", NumHistoryShards: 2,
			DataStores: map[string]config.DataStore{
				"temporal": {SQL: database(postgres, "temporal")}, "visibility": {SQL: database(postgres, "visibility")},
			},
		},
		ClusterMetadata: &cluster.Config{
			FailoverVersionIncrement: 10, MasterClusterName: "active", CurrentClusterName: "active",
			ClusterInformation: map[string]cluster.ClusterInformation{
				"active": {Enabled: true, InitialFailoverVersion: 1, RPCAddress: loopback + ":" + ports[0]},
			},
		},
		DCRedirectionPolicy: config.DCRedirectionPolicy{Policy: "noop"},
		Services:            map[string]config.Service{},
	}
	services := []string{"frontend", "history", "matching", "worker"}
	hosts := map[primitives.ServiceName]static.Hosts{}
	for i, name := range services {
		port, err := strconv.Atoi(ports[i])
		if err != nil {
			return err
		}
		cfg.Services[name] = config.Service{RPC: config.RPC{GRPCPort: port, BindOnIP: loopback}}
		hosts[primitives.ServiceName(name)] = static.SingleLocalHost(loopback + ":" + ports[i])
	}
	server, err := temporal.NewServer(
		temporal.WithConfig(cfg), temporal.ForServices(services[:3]), temporal.WithStaticHosts(hosts),
		temporal.WithLogger(logger), temporal.WithCustomMetricsHandler(metrics.NoopMetricsHandler),
		temporal.WithAuthorizer(authorization.NewNoopAuthorizer()), temporal.InterruptOn(temporal.InterruptCh()),
		temporal.WithDynamicConfigClient(dynamicconfig.StaticClient{
			dynamicconfig.MatchingNumTaskqueueReadPartitions.Key():  1,
			dynamicconfig.MatchingNumTaskqueueWritePartitions.Key(): 1,
			// Short conversations, too, must meet their faults across continue-as-new.
			dynamicconfig.HistoryCountSuggestContinueAsNew.Key(): 120,
		}),
	)
	if err != nil {
		return err
	}
	return server.Start()
}
