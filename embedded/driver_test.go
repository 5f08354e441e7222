package embedded

import (
	"database/sql"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type testDatabase struct {
	*sql.DB
	t         *testing.T
	connector *connector
}

func openTestDatabase(t *testing.T, path string) testDatabase {
	c, err := newConnector(path)
	require.NoError(t, err)
	db := testDatabase{openPool(c), t, c}
	t.Cleanup(func() { assert.NoError(t, db.Close()) })
	return db
}

func (db testDatabase) exec(query string, args ...any) {
	_, err := db.Exec(query, args...)
	assert.NoError(db.t, err)
}

func (db testDatabase) value(query string) (text string) {
	assert.NoError(db.t, db.QueryRow(query).Scan(&text))
	return text
}

func (db testDatabase) transact(query string, end func(*sql.Tx) error) {
	if tx, err := db.Begin(); assert.NoError(db.t, err) {
		_, err = tx.Exec(query)
		assert.NoError(db.t, err)
		assert.NoError(db.t, end(tx))
	}
}

func TestHeldRowsGoWithTheNextCommit(t *testing.T) {
	path := filepath.Join(t.TempDir(), "db")
	db := openTestDatabase(t, path)
	const insert, all = historyInsert + "VALUES (?)", `SELECT group_concat(data) FROM history_node`
	db.exec(`CREATE TABLE history_node (data PRIMARY KEY)`)

	db.exec(insert, "a")
	require.Equal(t, "a", db.value(all), "a reader sees a held row")

	buffer := []byte("b")
	db.exec(insert, buffer)
	buffer[0] = 'x'
	db.transact(`SELECT 1`, (*sql.Tx).Rollback)
	db.transact(`SELECT 1`, (*sql.Tx).Commit)
	require.NoError(t, db.Close())
	require.Equal(t, "a,b", openTestDatabase(t, path).value(all), "somebody else's rollback does not lose a held row")
}

func TestNobodyHearsOfACommitBeforeItIsOnDisk(t *testing.T) {
	db := openTestDatabase(t, filepath.Join(t.TempDir(), "db"))
	db.exec(`CREATE TABLE numbers (n)`)
	disk := &db.connector.disk
	var syncs, answered atomic.Int64
	entered, release, flush := make(chan struct{}, 100), make(chan struct{}), disk.flush
	disk.flush = func() error {
		syncs.Add(1)
		entered <- struct{}{}
		<-release
		return flush()
	}
	var callers sync.WaitGroup
	call := func(work func()) { callers.Go(func() { work(); answered.Add(1) }) }
	const insert, writers = `INSERT INTO numbers VALUES (1)`, 20
	before := disk.written.Load()

	call(func() { db.exec(insert) })
	<-entered
	for range writers {
		call(func() { db.transact(insert, (*sql.Tx).Commit) })
	}
	require.Eventually(t, func() bool { return disk.written.Load() == before+1+writers }, time.Minute, time.Millisecond)
	call(func() { assert.Equal(t, "21", db.value(`SELECT count(*) FROM numbers`)) })
	call(func() { db.transact(`SELECT count(*) FROM numbers`, (*sql.Tx).Rollback) })
	assert.Never(t, func() bool { return answered.Load() > 0 }, 100*time.Millisecond, time.Millisecond)

	release <- struct{}{}
	<-entered
	assert.Never(t, func() bool { return answered.Load() > 1 }, 100*time.Millisecond, time.Millisecond,
		"a sync that began before a commit does not cover it")
	close(release)
	callers.Wait()
	assert.EqualValues(t, 2, syncs.Load(), "one sync serves all who waited")
}

func TestTheSyncedFileIsTheLogThroughCheckpoints(t *testing.T) {
	path := filepath.Join(t.TempDir(), "db")
	db := openTestDatabase(t, path)
	require.Equal(t, "wal", db.value(`PRAGMA journal_mode`))
	require.Equal(t, "1", db.value(`PRAGMA synchronous`), "SQLite syncs its checkpoints")
	db.exec(`CREATE TABLE blobs (data)`)
	for range 3 {
		db.exec(`INSERT INTO blobs VALUES (zeroblob(5000000))`)
	}
	held, err := db.connector.wal.Stat()
	require.NoError(t, err)
	named, err := os.Stat(path + "-wal")
	require.NoError(t, err)
	assert.True(t, os.SameFile(held, named))
}

func TestAFailedStatementEndsItsTurn(t *testing.T) {
	db := openTestDatabase(t, filepath.Join(t.TempDir(), "db"))
	_, err := db.Exec(`INSERT INTO nowhere VALUES (1)`)
	require.Error(t, err)
	require.Error(t, db.QueryRow(`SELECT * FROM nowhere`).Err())
	assert.Equal(t, "1", db.value(`SELECT 1`))
}
