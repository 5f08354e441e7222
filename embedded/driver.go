package embedded

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"strings"
	"sync"

	"modernc.org/sqlite"
)

// A connector lets any number of connections take turns at one SQLite file. A turn is a transaction, or a statement
// outside one. It ends only when all that it wrote or could have read is on disk.
type connector struct {
	turn sync.Mutex
	file *sqliteFile // nil once closed
	wal  *os.File
	disk walSync
}

func escapePath(path string) string { return (&url.URL{Path: path}).EscapedPath() }

func newConnector(path string) (*connector, error) {
	file, err := openSQLite(escapePath(path))
	if err != nil {
		return nil, err
	}
	c := &connector{file: file}
	// The first read makes the write-ahead log, which then stays until the file is closed.
	if _, err = file.exec(`SELECT count(*) FROM sqlite_schema`); err == nil {
		c.wal, err = os.OpenFile(path+"-wal", os.O_WRONLY, 0)
	}
	if err != nil {
		return nil, errors.Join(err, file.close())
	}
	c.disk.flush = func() error { return syncData(int(c.wal.Fd())) }
	c.disk.written.Add(1) // a killed process may have left a commit that it had not synced
	return c, nil
}

func openPool(c *connector) *sql.DB {
	db := sql.OpenDB(c)
	db.SetMaxIdleConns(concurrentWrites)
	return db
}

func (*connector) Driver() driver.Driver { return &sqlite.Driver{} }

func (c *connector) Connect(context.Context) (driver.Conn, error) {
	return &connection{connector: c}, nil
}

// Close is called when the pool closes.
func (c *connector) Close() error {
	if err := c.takeTurn(); err != nil {
		return err
	}
	file := c.file
	c.file = nil
	c.endTurn()
	return errors.Join(file.close(), c.wal.Close())
}

func (c *connector) takeTurn() error {
	c.turn.Lock()
	if c.file == nil {
		c.turn.Unlock()
		return fs.ErrClosed
	}
	return nil
}

func (c *connector) endTurn() {
	seen := c.disk.written.Load()
	c.turn.Unlock()
	c.disk.await(seen)
}

// settle commits the held rows before a statement that could miss them.
func (c *connector) settle(query string) error {
	if !c.file.misses(query) {
		return nil
	}
	if err := c.file.begin(); err != nil {
		return err
	}
	return c.commit()
}

func (c *connector) commit() error {
	defer c.disk.written.Add(1)
	return c.file.commit()
}

type connection struct {
	*connector
	inTransaction bool
}

func (c *connection) ExecContext(_ context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	if c.inTransaction {
		return c.file.exec(query, args...)
	}
	if err := c.takeTurn(); err != nil {
		return nil, err
	}
	if strings.HasPrefix(query, historyInsert) {
		defer c.turn.Unlock() // the row counts for nothing until its transaction
		c.file.hold(query, args)
		return driver.RowsAffected(1), nil
	}
	defer c.endTurn()
	if err := c.settle(query); err != nil {
		return nil, err
	}
	defer c.disk.written.Add(1)
	return c.file.exec(query, args...)
}

func (c *connection) QueryContext(_ context.Context, query string, args []driver.NamedValue) (rows driver.Rows, err error) {
	if c.inTransaction {
		return c.file.query(query, args...)
	}
	if err := c.takeTurn(); err != nil {
		return nil, err
	}
	if err = c.settle(query); err == nil {
		rows, err = c.file.query(query, args...)
	}
	if err != nil {
		c.endTurn()
		return nil, err
	}
	return turnRows{rows, c.connector}, nil
}

// turnRows end their turn when they are closed.
type turnRows struct {
	driver.Rows
	connector *connector
}

func (r turnRows) Close() error {
	defer r.connector.endTurn()
	return r.Rows.Close()
}

func (c *connection) Begin() (driver.Tx, error) {
	if err := c.takeTurn(); err != nil {
		return nil, err
	}
	if err := c.file.begin(); err != nil {
		c.endTurn()
		return nil, err
	}
	c.inTransaction = true
	return c, nil
}

func (c *connection) Commit() error   { return c.end(c.commit) }
func (c *connection) Rollback() error { return c.end(c.file.rollback) }

func (c *connection) end(how func() error) error {
	defer c.endTurn()
	c.inTransaction = false
	return how()
}

// Prepare is never called, since statements are run directly.
func (*connection) Prepare(string) (driver.Stmt, error) { return nil, errors.ErrUnsupported }

func (*connection) Close() error { return nil }
