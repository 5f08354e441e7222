package sandbox

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/distribution/reference"
	dockerconfig "github.com/docker/cli/cli/config"
	registrytypes "github.com/docker/docker/api/types/registry"
	"github.com/docker/docker/client"

	"github.com/steadyhands/steadyhands/config"
)

func variable(cfg *config.Config, name string) string { return cmp.Or(cfg.Env[name], os.Getenv(name)) }

// dockerDir is the folder of the docker command's settings.
func dockerDir(cfg *config.Config) string {
	return cmp.Or(variable(cfg, "DOCKER_CONFIG"), filepath.Join(variable(cfg, "HOME"), ".docker"))
}

// engineHost returns DOCKER_HOST, or else the current context's socket, or else the first usual socket that exists.
func engineHost(cfg *config.Config) string {
	if host := variable(cfg, "DOCKER_HOST"); host != "" {
		return host
	}
	// An engine on another machine cannot mount the workspace.
	if host := contextHost(cfg); strings.HasPrefix(host, "unix://") {
		return host
	}
	home, run := variable(cfg, "HOME"), cmp.Or(variable(cfg, "XDG_RUNTIME_DIR"), fmt.Sprintf("/run/user/%d", os.Getuid()))
	for _, socket := range []string{
		"/var/run/docker.sock", run + "/docker.sock", home + "/.docker/run/docker.sock", home + "/.docker/desktop/docker.sock",
		home + "/.colima/default/docker.sock", home + "/.orbstack/run/docker.sock", home + "/.rd/docker.sock",
	} {
		if _, err := os.Stat(socket); err == nil {
			return "unix://" + socket
		}
	}
	return client.DefaultDockerHost
}

// contextHost returns the address of the docker command's current context, or "" if it has none.
func contextHost(cfg *config.Config) string {
	name := variable(cfg, "DOCKER_CONTEXT")
	if settings, err := dockerconfig.Load(dockerDir(cfg)); err == nil {
		name = cmp.Or(name, settings.CurrentContext)
	}
	var meta struct {
		Endpoints struct{ Docker struct{ Host string } }
	}
	data, err := os.ReadFile(filepath.Join(dockerDir(cfg), "contexts", "meta", fmt.Sprintf("%x", sha256.Sum256([]byte(name))), "meta.json"))
	if err != nil || json.Unmarshal(data, &meta) != nil {
		return ""
	}
	return meta.Endpoints.Docker.Host
}

// registryLogin returns what `docker login` has stored for an image's registry, as the engine wants it.
func registryLogin(cfg *config.Config, image string) (string, error) {
	name, err := reference.ParseNormalizedNamed(image)
	if err != nil {
		return "", err
	}
	settings, err := dockerconfig.Load(dockerDir(cfg))
	if err != nil {
		return "", err
	}
	login, err := settings.GetAuthConfig(reference.Domain(name))
	if err != nil {
		return "", err
	}
	return registrytypes.EncodeAuthConfig(registrytypes.AuthConfig{
		Username: login.Username, Password: login.Password, ServerAddress: login.ServerAddress,
		IdentityToken: login.IdentityToken, RegistryToken: login.RegistryToken,
	})
}
