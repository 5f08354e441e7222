package embedded

import (
	"database/sql"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestHeldRowsGoWithTheNextCommit(t *testing.T) {
	path := filepath.Join(t.TempDir(), "db")
	open := func() *sql.DB {
		db := sql.OpenDB(&connector{name: path})
		db.SetMaxOpenConns(1)
		return db
	}
	db := open()
	exec := func(query string, args ...any) {
		_, err := db.Exec(query, args...)
		require.NoError(t, err)
	}
	value := func(query string) (text string) {
		require.NoError(t, db.QueryRow(query).Scan(&text))
		return text
	}
	const insert, all = historyInsert + "VALUES (?)", `SELECT group_concat(data) FROM history_node`
	require.Equal(t, "wal", value(`PRAGMA journal_mode`))
	require.Equal(t, "2", value(`PRAGMA synchronous`), "FULL")
	exec(`CREATE TABLE history_node (data PRIMARY KEY)`)

	exec(insert, "a")
	require.Equal(t, "a", value(all), "a reader sees a held row")

	buffer := []byte("b")
	exec(insert, buffer)
	buffer[0] = 'x'
	for _, end := range []func(*sql.Tx) error{(*sql.Tx).Rollback, (*sql.Tx).Commit} {
		tx, err := db.Begin()
		require.NoError(t, err)
		require.NoError(t, end(tx))
	}
	require.NoError(t, db.Close())
	db = open()
	defer db.Close()
	require.Equal(t, "a,b", value(all), "somebody else's rollback does not lose a held row")
}
