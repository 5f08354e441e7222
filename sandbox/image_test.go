package sandbox

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/docker/docker/api/types/image"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/internal/testenv"
)

func TestChooseImage(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ file, text, want string }{
		{"README", "", "node:lts"},
		{"go.mod", "", "golang:1"},
		{".devcontainer/devcontainer.json", "\uFEFF{\r\n// ours\r\n\"image\": \"a:1\", /* b */\r\n} // end", "a:1"},
		{".devcontainer.json", "\xff\xfe" + strings.Join(strings.Split(`{"image":"b"}`, ""), "\x00") + "\x00", "b"},
		{".devcontainer.json", `{"build": {"dockerfile": "Dockerfile"}}`, "node:lts"},
	} {
		r := newRig(t, local)
		r.write("package.json", "{}")
		r.write(c.file, c.text)
		got, err := chooseImage(r.spec)
		require.NoError(t, err)
		assert.Equal(t, c.want, got, c)
	}
	r := newRig(t, local)
	r.write(".devcontainer.json", "{broken")
	_, err := chooseImage(r.spec)
	assert.ErrorContains(t, err, ".devcontainer.json")

	outside := filepath.Join(t.TempDir(), "outside.json")
	require.NoError(t, os.WriteFile(outside, []byte(`{"image": "outside"}`), 0o600))
	r = newRig(t, local)
	require.NoError(t, os.Symlink(outside, r.path(".devcontainer.json")))
	_, err = chooseImage(r.spec)
	assert.ErrorContains(t, err, "escapes")
}

// registry serves one image, "tiny", that holds a single file and so no shell.
func registry(t *testing.T, arch string) string {
	var layer bytes.Buffer
	archive := tar.NewWriter(&layer)
	require.NoError(t, archive.WriteHeader(&tar.Header{Name: rand.Text(), Mode: 0o644}))
	require.NoError(t, archive.Close())
	served := map[string]string{}
	put := func(kind, text string) string {
		sum := fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(text)))
		served["/v2/tiny/"+kind+"/"+sum] = text
		return sum
	}
	const media = "application/vnd.oci.image."
	layerSum := put("blobs", layer.String())
	config := fmt.Sprintf(`{"architecture":%q,"os":"linux","config":{},"rootfs":{"type":"layers","diff_ids":[%q]}}`, arch, layerSum)
	manifest := fmt.Sprintf(`{"schemaVersion":2,"config":{"mediaType":%q,"size":%d,"digest":%q},"layers":[{"mediaType":%q,"size":%d,"digest":%q}]}`,
		media+"config.v1+json", len(config), put("blobs", config), media+"layer.v1.tar", layer.Len(), layerSum)
	put("manifests", manifest)
	served["/v2/"], served["/v2/tiny/manifests/latest"] = "{}", manifest
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		text, found := served[r.URL.Path]
		if !found {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", media+"manifest.v1+json")
		_, _ = w.Write([]byte(text))
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func (r *rig) prepare() (progress string, err error) {
	_, err = r.manager.Prepare(r.Context(), r.spec, func(line string) { progress += line + "\n" })
	return progress, err
}

func (r *rig) removeImageLater(name string) {
	engine := testenv.Docker(r)
	r.Cleanup(func() {
		_, err := engine.ImageRemove(context.Background(), name, image.RemoveOptions{Force: true})
		assert.NoError(r, err)
	})
}

func TestPull(t *testing.T) {
	t.Parallel()
	r := newRig(t, testenv.BusyboxImage)
	address := registry(t, r.engine().platform.arch)
	r.spec.Settings.Image = address + "/missing"
	_, err := r.prepare()
	require.ErrorAs(t, err, new(*SetupError))
	assert.ErrorContains(t, err, "--image")

	r.spec.Settings.Image = address + "/tiny"
	progress, err := r.prepare()
	require.NoError(t, err)
	r.removeImageLater(r.spec.Settings.Image)
	assert.Contains(t, progress, "Pulled "+address)
	progress, err = r.prepare()
	require.NoError(t, err)
	assert.Empty(t, progress)

	err = r.sandbox().Start(t.Context())
	require.ErrorAs(t, err, new(*SetupError))
	assert.ErrorContains(t, err, "neither bash nor sh")
	assert.Empty(t, r.containers())
}

func TestSetup(t *testing.T) {
	t.Parallel()
	r := newRig(t, testenv.BusyboxImage)
	r.spec.Settings.Setup = "echo no such package >&2; exit 9"
	_, err := r.prepare()
	require.ErrorAs(t, err, new(*SetupError))
	assert.Regexp(t, `(?s)exit code 9.*no such package`, err.Error())

	r.spec.Settings.Setup = "id -u >/installed; echo installing " + rand.Text()
	progress, err := r.prepare()
	require.NoError(t, err)
	assert.Contains(t, progress, "installing")
	assert.Empty(t, r.containers())
	tag, err := r.engine().readyImage(t.Context(), r.spec, func(line string) { t.Errorf("set up again: %s", line) })
	require.NoError(t, err)
	r.removeImageLater(tag)
	assert.Equal(t, "0", r.ok("cat /installed"))
	require.NoError(t, r.manager.Stop(t.Context(), r.spec))
}

func TestBadInputNamesTheNextStep(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for want, change := range map[string]func(*Spec){
		"--sandbox local":  func(*Spec) {},
		"--workspace":      func(s *Spec) { s.Workspace += "/missing" },
		"NAME=VALUE":       func(s *Spec) { s.Settings.Env = []string{"NAME"} },
		"HOST:CONTAINER":   func(s *Spec) { s.Settings.Mounts = []string{dir} },
		"create it first":  func(s *Spec) { s.Settings.Mounts = []string{dir + "/missing:/x"} },
		"is taken":         func(s *Spec) { s.Settings.Mounts = []string{dir + ":/steady/journal"} },
		"sandbox.network":  func(s *Spec) { s.Settings.Network = "other" },
		"need a container": func(s *Spec) { s.Settings = event.Settings{Sandbox: event.SandboxLocal, Network: "none"} },
	} {
		r := newRig(t, local)
		r.spec.Settings.Sandbox, r.spec.Config.Env = event.SandboxDocker, map[string]string{"DOCKER_HOST": "unix://" + dir + "/none"}
		change(&r.spec)
		_, err := r.prepare()
		assert.ErrorAs(t, err, new(*SetupError), want)
		assert.ErrorContains(t, err, want)
	}
}
