package tests

import (
	"context"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/steadyhands/steadyhands"
	"github.com/steadyhands/steadyhands/client"
	"github.com/steadyhands/steadyhands/config"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/llm/llmtest"
	"github.com/steadyhands/steadyhands/tests/rig"
)

// sdkOptions are those of a program that the user runs.
func sdkOptions(u *rig.User) steadyhands.Options {
	cfg, err := config.Load(config.Source{Env: u.Env})
	require.NoError(u.T, err)
	return steadyhands.Options{Config: cfg, Settings: steadyhands.Settings{Workspace: u.Workspace}}
}

func sdkOpen(t *testing.T, options steadyhands.Options) *steadyhands.Conversation {
	t.Helper()
	conversation, err := steadyhands.New(t.Context(), options)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, conversation.Close()) })
	return conversation
}

func sdkRun(t *testing.T, conversation *steadyhands.Conversation, want event.State) steadyhands.Status {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), rig.Patience)
	defer cancel()
	status, err := conversation.Run(ctx)
	require.Equal(t, want, status.State, "%s %v", status.Reason, err)
	if want == event.Error {
		require.ErrorIs(t, err, steadyhands.ErrFailed)
	} else {
		require.NoError(t, err)
	}
	return status
}

func TestSDK(t *testing.T) {
	user := rig.New(t, nil)
	removeSDKContainers(user)
	user.Env["TEMPORAL_ADDRESS"] = rig.OutsideTemporal(t)
	for name, test := range map[string]func(*testing.T, *rig.User){
		"state": sdkState, "text and events": sdkTextAndEvents, "pause": sdkPause, "gate": sdkGate, "key": sdkKey,
		"reopen": sdkReopen, "remote": sdkRemote, "mistakes": sdkMistakes, "save and load": sdkSaveAndLoad, "load OpenHands": sdkLoadOpenHands,
		"save and load on S3": sdkSaveAndLoadOnS3, "remove": sdkRemove,
	} {
		t.Run(name, func(t *testing.T) { test(t, user) })
	}
}

func sdkState(t *testing.T, user *rig.User) {
	u := user.For(t, llmtest.Sequence(llmtest.Fail(400, "who are you"), llmtest.Finish("One."),
		llmtest.Use(event.ToolAsk, llmtest.Args{"question": "Which?"}),
		llmtest.Use(event.ToolDelegate, llmtest.Args{"task": "look"}), llmtest.Finish("Looked."), llmtest.Finish("Two.")))
	options := sdkOptions(u)
	options.Config.LLM.Metadata, options.Settings.Headless = true, new(false)
	options.Settings.UserID, options.Settings.Inputs = "user-7", map[string]json.RawMessage{"ticket": json.RawMessage("12")}
	c := sdkOpen(t, options)
	fresh, err := c.State(t.Context())
	require.NoError(t, err)
	require.Equal(t, steadyhands.Status{ID: c.ID()}, fresh.Status)

	require.NoError(t, c.SendMessage(t.Context(), "first"))
	sdkRun(t, c, event.Error)
	require.NoError(t, c.Resume(t.Context(), steadyhands.Resumption{}))
	require.Equal(t, "One.", sdkRun(t, c, event.Finished).Answer)
	require.NoError(t, c.SendMessage(t.Context(), "second"))
	require.Equal(t, "Which?", sdkRun(t, c, event.AwaitingInput).Answer)
	require.NoError(t, c.SendMessage(t.Context(), "that one"))
	sdkRun(t, c, event.Finished)

	state, err := c.State(t.Context())
	require.NoError(t, err)
	require.Equal(t, []string{"second", "that one", "Two.", "user-7"}, []string{state.Intent, state.LastUserMessage, state.LastAgentMessage, state.UserID})
	require.Contains(t, state.LastError, "who are you")
	require.Equal(t, options.Settings.Inputs, state.Inputs)
	require.Equal(t, []int{4, 5}, []int{state.Local.Steps, state.Total.Steps})
	require.Greater(t, state.Total.InputTokens, state.Local.InputTokens)
	require.Len(t, state.History, state.Events)
	require.True(t, slices.ContainsFunc(state.View, func(e event.Event) bool { return e.Text == "that one" }))
	require.False(t, slices.ContainsFunc(state.View, func(e event.Event) bool { return e.Kind == event.KindState }))
	for _, name := range []string{c.ID(), "user-7", "coder"} {
		require.Contains(t, string(u.Model.Requests()[1].Body), `"`+name+`"`)
	}
}

func sdkTextAndEvents(t *testing.T, user *rig.User) {
	heard := make(chan struct{})
	slow := llmtest.Bash("true")
	slow.Text, slow.Pause = "Thinking aloud.", heard
	quick := llmtest.Finish("Done.")
	quick.Text = " And at once."
	options := sdkOptions(user.For(t, llmtest.Replies(slow, quick)))
	var said string
	var ids []int
	options.Task, options.OnEvent = "talk", func(e event.Event) { ids = append(ids, e.ID) }
	options.OnText = func(text steadyhands.Text) {
		if said == "" {
			close(heard) // the reply is held until its beginning has been seen
		}
		require.False(t, text.Restart)
		said += text.Delta
	}
	c := sdkOpen(t, options)

	for update, err := range c.Stream(t.Context()) {
		require.NoError(t, err)
		if update.Event != nil && update.Event.Reply != nil {
			break
		}
	}
	require.Equal(t, "Thinking aloud.", said)
	status := sdkRun(t, c, event.Finished)

	require.Equal(t, "Thinking aloud. And at once.", said)
	require.Len(t, ids, status.Events)
	for i, id := range ids {
		require.Equal(t, i, id)
	}
}

func sdkPause(t *testing.T, user *rig.User) {
	hold := make(chan struct{})
	write := llmtest.Bash("touch written")
	write.Hold = hold
	u := user.For(t, llmtest.Replies(write, llmtest.Finish("Done.")))
	options := sdkOptions(u)
	options.Task = "write"
	c := sdkOpen(t, options)
	rig.Until(t, "the model to be asked", func() bool { return u.Model.Count() == 1 })

	require.NoError(t, c.Pause(t.Context()))
	close(hold)
	sdkRun(t, c, event.Paused)
	require.NoFileExists(t, filepath.Join(u.Workspace, "written"))

	require.NoError(t, c.Resume(t.Context(), steadyhands.Resumption{}))
	sdkRun(t, c, event.Finished)
	require.FileExists(t, filepath.Join(u.Workspace, "written"))
}

type dropArgs struct {
	Table string `json:"table"`
}

func dropTool(calls *atomic.Int32) []steadyhands.Tool {
	return []steadyhands.Tool{steadyhands.NewTool("drop", "Drop a table.", steadyhands.Traits{Destructive: true},
		func(_ context.Context, args dropArgs) (string, error) {
			calls.Add(1)
			return "dropped " + args.Table, nil
		})}
}

func sdkGate(t *testing.T, user *rig.User) {
	u := user.For(t, llmtest.Replies(llmtest.Use("drop", dropArgs{"users"}), llmtest.Use("drop", dropArgs{"scratch"}), llmtest.Use("drop", dropArgs{"all"})))
	var calls atomic.Int32
	options := sdkOptions(u)
	options.Task, options.Tools = "tidy", dropTool(&calls)
	options.OnConfirm = func(_ context.Context, action event.Action) steadyhands.Decision {
		return map[string]steadyhands.Decision{`{"table":"users"}`: {Reason: "we need those"}, `{"table":"scratch"}`: {Approve: true}}[string(action.Args)]
	}

	sdkRun(t, sdkOpen(t, options), event.Stopped)

	require.EqualValues(t, 1, calls.Load())
	require.Contains(t, u.Model.Requests()[1].Last().Text, "we need those")
	require.Equal(t, "dropped scratch", u.Model.Requests()[2].Last().Text)
}

func sdkReopen(t *testing.T, user *rig.User) {
	u := user.For(t, llmtest.Replies(llmtest.Bash("true"), llmtest.Use("drop", dropArgs{"scratch"}), llmtest.Finish("Tidy.")))
	var calls atomic.Int32
	options := sdkOptions(u)
	options.ID, options.Task, options.Tools = "Tidy up/1", "tidy", dropTool(&calls)
	first := sdkOpen(t, options)
	pending := sdkRun(t, first, event.AwaitingConfirmation).Pending
	require.NoError(t, first.Close())
	require.Zero(t, calls.Load())
	guest := *u
	guest.Home = filepath.Join(u.Home, "sdk", event.SafeName(options.ID))
	require.Empty(t, guest.Containers(), "a program leaves no idle container behind")

	other := options
	other.Task = "something else"
	_, err := steadyhands.New(t.Context(), other)
	require.ErrorIs(t, err, client.ErrTaken)

	second := sdkOpen(t, options)
	require.ErrorIs(t, second.Confirm(t.Context(), "99"), client.ErrRefused)
	require.NoError(t, second.Confirm(t.Context(), pending.Action))
	sdkRun(t, second, event.Finished)
	require.EqualValues(t, 1, calls.Load())
}

func sdkKey(t *testing.T, user *rig.User) {
	const key = "sk-given-in-code-0123456789"
	model := llmtest.New(t, llmtest.Replies(llmtest.Bash("env; cat leaked"), llmtest.Finish("Done.")), llmtest.Key(key))
	u := user.For(t, nil)
	u.Write("leaked", "the key is "+key)
	options := sdkOptions(u)
	options.ID, options.Task, options.LLM, options.Config.Run.Checkpoints = "keyed", "look", model.Profile(), false
	require.Equal(t, key, options.LLM.APIKey)

	sdkRun(t, sdkOpen(t, options), event.Finished)

	require.Contains(t, model.Requests()[1].Last().Text, "the key is ")
	history := u.Temporal("workflow", "show", "--workflow-id", "keyed", "--detailed").Stdout
	require.Contains(t, history, "look")
	require.NotContains(t, history, key)
	require.NoError(t, filepath.WalkDir(u.Home, func(path string, entry fs.DirEntry, err error) error {
		// The sandbox is never told the key, so its own journal cannot mask it.
		if err == nil && entry.Type().IsRegular() && !strings.Contains(path, "sandboxes") {
			content, _ := os.ReadFile(path)
			require.NotContains(t, string(content), key, path)
		}
		return err
	}))
}

func sdkRemote(t *testing.T, user *rig.User) {
	u := user.For(t, llmtest.Replies(llmtest.Bash("echo there > proof"), llmtest.Finish("Done.")))
	u.GoOutside(u.Env["TEMPORAL_ADDRESS"])
	options := sdkOptions(u)
	options.Task, options.Remote, options.Config.LLM = "work", true, config.Model{}
	c := sdkOpen(t, options)
	require.Zero(t, u.Model.Count())

	rig.Launch(t, u.Command(rig.Binary(t, "steady"), "worker"))

	sdkRun(t, c, event.Finished)
	require.Equal(t, "there\n", u.Read("proof"))
	require.NoDirExists(t, filepath.Join(u.Home, "sdk", c.ID()))
}

func sdkMistakes(t *testing.T, user *rig.User) {
	for want, change := range map[string]func(*steadyhands.Options){
		"set Options.Server":        func(o *steadyhands.Options) { delete(o.Config.Env, "TEMPORAL_ADDRESS") },
		"cannot use this program's": func(o *steadyhands.Options) { o.Remote, o.LLM.APIKey = true, "sk-1" },
		"needs a key":               func(o *steadyhands.Options) { o.Task, o.LLM.Model = "work", "openai/gpt-5" },
		"choose always, risky":      func(o *steadyhands.Options) { o.Settings.Confirm = "sometimes" },
		"has no Home":               func(o *steadyhands.Options) { o.Config = config.Default() },
	} {
		options := sdkOptions(user.For(t, nil))
		change(&options)
		_, err := steadyhands.New(t.Context(), options)
		require.ErrorContains(t, err, want)
	}
	_, err := sdkOpen(t, sdkOptions(user.For(t, nil))).Run(t.Context())
	require.ErrorContains(t, err, "call SendMessage first")
}

func sdkRemove(t *testing.T, user *rig.User) {
	u := user.For(t, llmtest.Replies(llmtest.Bash("echo mine > file"), rig.Risky("pushed")))
	options := sdkOptions(u)
	options.Task = "write"
	c := sdkOpen(t, options)
	folder := filepath.Join(u.Home, "sdk", c.ID())
	sdkRun(t, c, event.AwaitingConfirmation)
	require.ErrorContains(t, c.Remove(t.Context()), "AWAITING_USER_CONFIRMATION")
	require.DirExists(t, folder)
	require.NoError(t, c.Stop(t.Context()))
	sdkRun(t, c, event.Stopped)

	require.NoError(t, c.Remove(t.Context()))

	require.NoDirExists(t, folder)
	require.Equal(t, "mine\n", u.Read("file"))

	c = sdkOpen(t, options)
	sdkRun(t, c, event.AwaitingConfirmation)
	require.NoError(t, c.Stop(t.Context()))
	sdkRun(t, c, event.Stopped)
	require.Contains(t, u.Expect(1, "rm", c.ID()).Stderr, "another program has it open")
	require.NoError(t, c.Close())
	u.Must("rm", c.ID())
	require.NoDirExists(t, filepath.Join(u.Home, "sdk", c.ID()))
}
