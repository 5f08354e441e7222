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

// Every commit is synced. The file has one user, who need not lock it anew for each transaction.
const connectionOptions = "?_time_format=sqlite&_pragma=locking_mode(EXCLUSIVE)&_pragma=journal_mode(WAL)" +
	"&_pragma=synchronous(FULL)&_pragma=cache_size(-8192)&_pragma=temp_store(MEMORY)"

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

// A connector opens SQLite connections, one at a time, that save Temporal two costs. Statements are compiled once.
// And history rows, which Temporal commits just before the transaction that makes them count, are held back and
// committed with the next transaction: one sync in place of two, with nothing acknowledged to a client any sooner.
type connector struct {
	name string
	// held outlives a connection and a failed transaction, so no later commit can go without these rows.
	held []heldRow
}

type heldRow struct {
	query string
	args  []driver.NamedValue
}

func (*connector) Driver() driver.Driver { return &sqlite.Driver{} }

func (c *connector) Connect(context.Context) (driver.Conn, error) {
	inner, err := c.Driver().Open("file:" + c.name + connectionOptions)
	if err != nil {
		return nil, err
	}
	statements, err := simplelru.NewLRU(cachedStatements, func(_ string, s statement) { _ = s.Close() })
	return &connection{Conn: inner, connector: c, statements: statements}, err
}

type statement interface {
	driver.Stmt
	driver.StmtExecContext
	driver.StmtQueryContext
}

// A connection lets a statement that has begun run to its end: watching a context would take a goroutine each time.
type connection struct {
	driver.Conn
	connector  *connector
	statements *simplelru.LRU[string, statement]
	tx         driver.Tx
}

func (c *connection) compiled(query string) (statement, error) {
	if cached, ok := c.statements.Get(query); ok {
		return cached, nil
	}
	prepared, err := c.Prepare(rephrase(query))
	if err != nil {
		return nil, err
	}
	c.statements.Add(query, prepared.(statement))
	return prepared.(statement), nil
}

func (c *connection) exec(query string, args []driver.NamedValue) (driver.Result, error) {
	s, err := c.compiled(query)
	if err != nil {
		return nil, err
	}
	return s.ExecContext(context.Background(), args)
}

func (c *connection) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	if c.tx == nil && strings.HasPrefix(query, historyInsert) {
		c.hold(query, args)
		return driver.RowsAffected(1), nil
	}
	if err := c.settle(ctx, query); err != nil {
		return nil, err
	}
	return c.exec(query, args)
}

func (c *connection) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	if err := c.settle(ctx, query); err != nil {
		return nil, err
	}
	s, err := c.compiled(query)
	if err != nil {
		return nil, err
	}
	return s.QueryContext(context.Background(), args)
}

func (c *connection) hold(query string, args []driver.NamedValue) {
	args = slices.Clone(args)
	for i, arg := range args {
		if blob, ok := arg.Value.([]byte); ok {
			args[i].Value = bytes.Clone(blob)
		}
	}
	c.connector.held = append(c.connector.held, heldRow{query, args})
}

// settle commits the held rows before a statement that could miss them.
func (c *connection) settle(ctx context.Context, query string) error {
	if c.tx != nil || len(c.connector.held) == 0 || !strings.Contains(query, historyTable) {
		return nil
	}
	if _, err := c.BeginTx(ctx, driver.TxOptions{}); err != nil {
		return err
	}
	return c.Commit()
}

func (c *connection) BeginTx(_ context.Context, options driver.TxOptions) (_ driver.Tx, err error) {
	if c.tx, err = c.Conn.(driver.ConnBeginTx).BeginTx(context.Background(), options); err != nil {
		c.tx = nil
		return nil, err
	}
	for _, row := range c.connector.held {
		if _, err := c.exec(row.query, row.args); err != nil {
			return nil, errors.Join(err, c.Rollback())
		}
	}
	return c, nil
}

func (c *connection) Commit() error {
	err := c.tx.Commit()
	if c.tx = nil; err == nil {
		c.connector.held = nil
	}
	return err
}

func (c *connection) Rollback() error {
	err := c.tx.Rollback()
	c.tx = nil
	return err
}

func (c *connection) Close() error {
	c.statements.Purge()
	return c.Conn.Close()
}
