package embedded

import (
	"database/sql"
	"fmt"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/metrics"
	persistence "go.temporal.io/server/common/persistence/sql"
	"go.temporal.io/server/common/persistence/sql/sqlplugin"
	sqliteplugin "go.temporal.io/server/common/persistence/sql/sqlplugin/sqlite"
	"go.temporal.io/server/common/resolver"
	schema "go.temporal.io/server/schema/sqlite"
	"google.golang.org/protobuf/types/known/durationpb"
)

const (
	schemaVersion = schema.Version + "/" + schema.VisibilityVersion
	retention     = 7 * 24 * time.Hour
)

// A database is one SQLite file, which Temporal and this package reach through the same pool.
type database struct {
	path   string
	config *config.SQL
	db     *sql.DB
}

// openDatabase opens the file. A new one gets its schema, and what fill adds, all or nothing.
func (s *Server) openDatabase(path string, fill func(*config.SQL) error) (*database, error) {
	d := &database{path: path, config: &config.SQL{PluginName: sqliteplugin.PluginName, DatabaseName: escapePath(path)}}
	admin, err := persistence.NewSQLAdminDB(sqlplugin.DbKindUnknown, d.config, resolver.NewNoopResolver(), s.log, metrics.NoopMetricsHandler)
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	connector, err := newConnector(path)
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	d.db = openPool(connector)
	s.onClose(d.db.Close)
	if err := replacePool(admin, d.db); err != nil {
		return nil, err
	}
	version, err := d.version()
	if err == nil && version == "" {
		version, err = schemaVersion, d.create(admin, fill)
	}
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	if version != schemaVersion {
		return nil, fmt.Errorf("%s has schema %s and this build needs %s; use the build that made it, or move the folder "+
			"away to start with no workflows (stored conversations can be resumed)", path, version, schemaVersion)
	}
	return d, nil
}

// replacePool makes Temporal's SQLite plugin use db for this file.
func replacePool(plugin sqlplugin.AdminDB, db *sql.DB) error {
	pool, err := poolOf(plugin)
	if err != nil {
		return err
	}
	stock := pool.DB
	pool.DB = db
	return stock.Close()
}

// version returns "" for a new database.
func (d *database) version() (version string, err error) {
	var tables int
	if err := d.db.QueryRow(`SELECT count(*) FROM sqlite_schema`).Scan(&tables); err != nil || tables == 0 {
		return "", err
	}
	err = d.db.QueryRow(`SELECT version FROM steady_schema`).Scan(&version)
	return version, err
}

func (d *database) create(admin sqlplugin.AdminDB, fill func(*config.SQL) error) error {
	if err := admin.Exec(`BEGIN`); err != nil {
		return err
	}
	if err := schema.SetupSchemaOnDB(admin); err != nil {
		return err
	}
	if fill != nil {
		if err := fill(d.config); err != nil {
			return err
		}
	}
	return admin.Exec(`CREATE TABLE steady_schema AS SELECT '` + schemaVersion + `' AS version; COMMIT`)
}

func createNamespace(db *config.SQL) error {
	namespace, err := schema.NewNamespaceConfig(clusterName, Namespace, false, map[string]enumspb.IndexedValueType{
		"SteadyState":  enumspb.INDEXED_VALUE_TYPE_KEYWORD,
		"SteadyParent": enumspb.INDEXED_VALUE_TYPE_KEYWORD,
	})
	if err != nil {
		return err
	}
	namespace.Detail.Config.Retention = durationpb.New(retention)
	return schema.CreateNamespaces(db, namespace)
}
