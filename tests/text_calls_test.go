package tests

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands/llm/llmtest"
	"github.com/steadyhands/steadyhands/tests/rig"
)

func TestAModelWithoutNativeCallsWritesThemAsText(t *testing.T) {
	u := rig.New(t, llmtest.Sequence(
		llmtest.Say("I will write it.\n<function=execute_bash>\n<parameter=command>echo '<b>&</b>' > page; cat page</parameter>\n"),
		llmtest.Say("<function=no_such_tool>\n</function>"),
		llmtest.Say("<function=execute_bash>\n<parameter=command>"+rig.RiskyCommand("file")+"</parameter>\n</function>\nThat is all."),
		llmtest.Say("<function=finish>\n<parameter=message>Written.</parameter>\n</function>"),
	))
	u.Env["STEADY_LLM_TEXT_TOOLS"] = "true"

	u.Expect(4, "run", "--id", "text", "write a page")
	u.Must("confirm", "text", "3")

	require.Equal(t, "Written.\n", u.Must("wait", "text").Stdout)
	require.Equal(t, "<b>&</b>\n", u.Read("page"))
	require.Equal(t, "ran\n", u.Read("file"))
	requests := u.Model.Requests()
	require.Empty(t, requests[0].Tools)
	require.Contains(t, requests[0].Texts("system")[0], "<function=")
	require.Equal(t, "user", requests[1].Last().Role)
	require.Contains(t, requests[1].Last().Text, "<b>&</b>")
	require.Contains(t, requests[2].Last().Text, "no_such_tool")
}
