//go:build !linux

package store

func createFile(path string, data []byte) error { return createThroughDraft(path, data) }
