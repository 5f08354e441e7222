package sandbox

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/config"
	"github.com/steadyhands/steadyhands/internal/testenv"
)

func TestTheDockerContextNamesTheEngine(t *testing.T) {
	program, dir := testenv.Program(t, "docker"), t.TempDir()
	t.Setenv("DOCKER_HOST", "")
	t.Setenv("DOCKER_CONTEXT", "")
	docker := func(args ...string) {
		output, err := exec.Command(program, append([]string{"--config", dir}, args...)...).CombinedOutput()
		require.NoError(t, err, "%s", output)
	}
	for _, name := range []string{"work", "play"} {
		docker("context", "create", name, "--docker", "host=unix://"+filepath.Join(dir, name))
	}
	docker("context", "use", "work")
	cfg := config.Default()
	cfg.Env = map[string]string{"DOCKER_CONFIG": dir}

	require.Equal(t, "unix://"+filepath.Join(dir, "work"), engineHost(cfg))
	cfg.Env["DOCKER_CONTEXT"] = "play"
	require.Equal(t, "unix://"+filepath.Join(dir, "play"), engineHost(cfg))
	cfg.Env["DOCKER_HOST"] = "unix://" + filepath.Join(dir, "named")
	require.Equal(t, cfg.Env["DOCKER_HOST"], engineHost(cfg))
}

func TestAPullUsesTheLoginOfItsRegistry(t *testing.T) {
	var loggedIn atomic.Bool
	private := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user == "me" && password == "pw" {
			loggedIn.Store(true)
			http.NotFound(w, r)
			return
		}
		w.Header().Set("WWW-Authenticate", `Basic realm="private"`)
		w.WriteHeader(http.StatusUnauthorized)
	}))
	defer private.Close()
	address, dir, r := private.Listener.Addr().String(), t.TempDir(), newRig(t, testenv.BusyboxImage)
	r.spec.Config.Env = map[string]string{"DOCKER_CONFIG": dir}
	r.spec.Settings.Image = address + "/private"
	pullWith := func(settings string) {
		require.NoError(t, os.WriteFile(filepath.Join(dir, "config.json"), []byte(settings), 0o600))
		_, err := r.prepare()
		require.ErrorContains(t, err, "docker login")
	}

	pullWith(`{"auths": {"127.0.0.1:1": {"auth": "bWU6cHc="}}}`)
	require.False(t, loggedIn.Load(), "it was given another registry's login")
	pullWith(fmt.Sprintf(`{"auths": {%q: {"auth": "bWU6cHc="}}}`, address))
	require.True(t, loggedIn.Load())

	r.spec.Settings.Image = registry(t, r.engine().platform.arch) + "/tiny"
	require.NoError(t, os.WriteFile(filepath.Join(dir, "config.json"), []byte(`{"credsStore": "not-installed"}`), 0o600))
	progress, err := r.prepare()
	require.NoError(t, err, "a public image needs no login")
	r.removeImageLater(r.spec.Settings.Image)
	require.Contains(t, progress, "without a login")
}
