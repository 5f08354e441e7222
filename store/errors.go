package store

import (
	"errors"
	"fmt"
)

var (
	// ErrConflict means that another writer took the event's number, or changed the base. Read what it wrote.
	ErrConflict = errors.New("another writer came first")
	// ErrFull means that the disk has no room. Nothing was written, and the same call works once there is room.
	ErrFull = errors.New("the disk is full: free some space")
	// ErrTooLarge means that an event is larger than MaxEventSize.
	ErrTooLarge = errors.New("the event is too large to store")
	// ErrForeign is wrapped by the error for a base_state.json that is whole, but was written by another program.
	ErrForeign = errors.New("the conversation is of another program")
	// ErrOccupied means that the target of a copy holds another conversation.
	ErrOccupied = errors.New("the target holds another conversation: choose an empty folder or prefix")
)

// DamageError reports a stored file that is missing, cut short or unreadable by this build. No retry helps
// until the user has done what Remedy says.
type DamageError struct {
	// File is the path or URL of the file.
	File    string
	Problem string
	Remedy  string

	cause error
}

// Unwrap returns ErrForeign or nil.
func (e *DamageError) Unwrap() error { return e.cause }

// Error names the file, what is wrong with it and what to do.
func (e *DamageError) Error() string {
	return fmt.Sprintf("%s %s: %s", e.File, e.Problem, e.Remedy)
}

// Damaged returns the error for a file that only a backup can mend. The problem reads on from the file's name.
func Damaged(files FileStore, key, problem string) *DamageError {
	return &DamageError{File: Locate(files, key), Problem: problem, Remedy: "put the file back from a backup, then try again"}
}

// NewerFormat returns the error for a file that a later build wrote.
func NewerFormat(files FileStore, key string, found, known int) *DamageError {
	return &DamageError{
		File:    Locate(files, key),
		Problem: fmt.Sprintf("has format version %d, and this build reads up to %d", found, known),
		Remedy:  "upgrade Steadyhands",
	}
}
