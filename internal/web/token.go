package web

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/steadyhands/steadyhands/config"
	"github.com/steadyhands/steadyhands/store"
)

const minTokenBytes, maxTokenBytes = 16, 1024

// loadToken returns the home's token, which the first call makes.
func loadToken(ctx context.Context, home string) (string, error) {
	dir := filepath.Join(home, "web")
	path := filepath.Join(dir, "token")
	if err := store.NewLocal(dir).Create(ctx, "token", []byte(rand.Text()+"\n")); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", fmt.Errorf("making the page's token: %w", err)
	}
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	if info.Mode().Perm()&0o077 != 0 {
		return "", fmt.Errorf("other users may have read the token in %s; delete the file, and a new one is made", path)
	}
	text, err := config.ReadText(path, maxTokenBytes)
	if text = strings.TrimSpace(text); err == nil && len(text) < minTokenBytes {
		return "", fmt.Errorf("the token in %s is too short; delete the file, and a new one is made", path)
	}
	return text, err
}
