package embedded

import (
	"bytes"
	"context"
	"database/sql/driver"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"modernc.org/sqlite"
)

// The file has one user, who need not lock it anew for each transaction. SQLite syncs its checkpoints, and walSync
// syncs every commit before anybody hears of it.
const connectionOptions = "?_time_format=sqlite&_pragma=locking_mode(EXCLUSIVE)&_pragma=journal_mode(WAL)" +
	"&_pragma=synchronous(NORMAL)&_pragma=cache_size(-8192)&_pragma=temp_store(MEMORY)"

const (
	cachedStatements = 256
	historyTable     = "history_node"
	historyInsert    = "REPLACE INTO " + historyTable + " "
)

// historyRange is how Temporal asks for events from a node on, with that node in the parameters 4 and 6.
const historyRange = "branch_id = ? AND ((node_id = ? AND txn_id > ?) OR node_id > ?)"

var bareLimit = regexp.MustCompile(`LIMIT \?\s*$`)

// rephrase returns a query of the same meaning that SQLite runs faster. Without a plain lower bound it would scan a
// history from its start for each step, and it would compile a statement again for each value of a bare LIMIT.
func rephrase(query string) string {
	query = strings.Replace(query, historyRange, historyRange+" AND node_id >= min(?4, ?6)", 1)
	return bareLimit.ReplaceAllString(query, "$0+0")
}

// A sqliteFile is the one connection to a database, for one goroutine at a time. It compiles each statement once.
// History rows, which Temporal commits just before the transaction that makes them count, it holds back for the next
// transaction: one commit in place of two.
//
// A statement that has begun runs to its end, since watching a context would take a goroutine each time.
type sqliteFile struct {
	conn       driver.Conn
	statements *simplelru.LRU[string, statement]
	// held outlives a failed transaction, so no later commit can go without these rows.
	held []heldRow
}

type statement interface {
	driver.Stmt
	driver.StmtExecContext
	driver.StmtQueryContext
}

type heldRow struct {
	query string
	args  []driver.NamedValue
}

func openSQLite(escapedPath string) (*sqliteFile, error) {
	conn, err := new(sqlite.Driver).Open("file:" + escapedPath + connectionOptions)
	if err != nil {
		return nil, err
	}
	statements, err := simplelru.NewLRU(cachedStatements, func(_ string, s statement) { _ = s.Close() })
	return &sqliteFile{conn: conn, statements: statements}, err
}

func (f *sqliteFile) compiled(query string) (statement, error) {
	if cached, ok := f.statements.Get(query); ok {
		return cached, nil
	}
	prepared, err := f.conn.Prepare(rephrase(query))
	if err != nil {
		return nil, err
	}
	f.statements.Add(query, prepared.(statement))
	return prepared.(statement), nil
}

func (f *sqliteFile) exec(query string, args ...driver.NamedValue) (driver.Result, error) {
	s, err := f.compiled(query)
	if err != nil {
		return nil, err
	}
	return s.ExecContext(context.Background(), args)
}

func (f *sqliteFile) query(query string, args ...driver.NamedValue) (driver.Rows, error) {
	s, err := f.compiled(query)
	if err != nil {
		return nil, err
	}
	return s.QueryContext(context.Background(), args)
}

func (f *sqliteFile) hold(query string, args []driver.NamedValue) {
	args = slices.Clone(args)
	for i, arg := range args {
		if blob, ok := arg.Value.([]byte); ok {
			args[i].Value = bytes.Clone(blob)
		}
	}
	f.held = append(f.held, heldRow{query, args})
}

// misses reports whether a statement outside a transaction could miss a held row.
func (f *sqliteFile) misses(query string) bool {
	return len(f.held) > 0 && strings.Contains(query, historyTable)
}

func (f *sqliteFile) begin() error {
	if _, err := f.exec("BEGIN"); err != nil {
		return err
	}
	for _, row := range f.held {
		if _, err := f.exec(row.query, row.args...); err != nil {
			return errors.Join(err, f.rollback())
		}
	}
	return nil
}

func (f *sqliteFile) commit() error {
	if _, err := f.exec("COMMIT"); err != nil {
		_ = f.rollback() // SQLite has mostly done so itself
		return err
	}
	f.held = nil
	return nil
}

func (f *sqliteFile) rollback() error {
	_, err := f.exec("ROLLBACK")
	return err
}

func (f *sqliteFile) close() error {
	f.statements.Purge()
	return f.conn.Close()
}
