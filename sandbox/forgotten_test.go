package sandbox

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/internal/testenv"
)

func TestAContainerThatTheEngineForgotGivesWayToTheNext(t *testing.T) {
	t.Parallel()
	r := newRig(t, testenv.BusyboxImage)
	r.ok("true")
	engine := r.engine()
	forgotten := engine.name(r.spec.ID + "-forgotten")
	require.NoError(t, engine.ContainerRename(r.Context(), engine.name(r.spec.ID), forgotten))
	r.replaceWorker()
	defer func() { assert.NoError(t, r.engine().remove(r.Context(), r.spec.ID+"-forgotten")) }()

	assert.Equal(t, "next\n", r.run("echo next").Output)
}
