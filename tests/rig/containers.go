package rig

import (
	"context"
	"testing"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/client"
	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/sandbox"
)

func withContainers(t testing.TB, home string, use func(*client.Client, container.Summary)) {
	t.Helper()
	engine, err := client.NewClientWithOpts(client.FromEnv, client.WithAPIVersionNegotiation())
	require.NoError(t, err)
	defer engine.Close()
	found, err := engine.ContainerList(context.Background(), container.ListOptions{
		All: true, Filters: filters.NewArgs(filters.Arg("label", sandbox.LabelHome+"="+home)),
	})
	require.NoError(t, err)
	for _, summary := range found {
		use(engine, summary)
	}
}

// Containers maps each conversation of the user's home that has a container, running or not, to that container's id.
func (u *User) Containers() map[string]string {
	u.T.Helper()
	ids := map[string]string{}
	withContainers(u.T, u.Home, func(_ *client.Client, c container.Summary) { ids[c.Labels[sandbox.LabelConversation]] = c.ID })
	return ids
}

// RemoveContainers clears away the containers of a home.
func RemoveContainers(t testing.TB, home string) {
	t.Helper()
	withContainers(t, home, func(engine *client.Client, c container.Summary) {
		_ = engine.ContainerRemove(context.Background(), c.ID, container.RemoveOptions{Force: true}) // it may be going already
	})
}
