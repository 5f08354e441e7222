// Package tests holds the end-to-end tests: the built programs on real Temporal and real Docker, with only the
// model scripted. Package rig drives the programs.
package tests
