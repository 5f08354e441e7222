//go:build !nojournal

package sandbox

func journalKey(key string) string { return key }
