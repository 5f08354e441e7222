//go:build release

package sandbox

import (
	"bytes"
	"compress/gzip"
	"context"
	"embed"
	"io"
)

// Run `go generate ./sandbox` to make these.
var (
	//go:embed prebuilt/*.gz
	prebuilt embed.FS
	//go:embed prebuilt/digest
	prebuiltDigest string
)

func runnerDigest() string { return prebuiltDigest }

func runnerProgram(_ context.Context, p platform, _ string, _ func(string)) ([]byte, error) {
	packed, err := prebuilt.ReadFile("prebuilt/" + p.String() + ".gz")
	if err != nil {
		return nil, setupErrorf("this release has no runner for %s; build from source", p)
	}
	program, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(program)
}
