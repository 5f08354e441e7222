//go:build chaos && linux

package chaos

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"time"

	"github.com/steadyhands/steadyhands/llm/llmtest"
	"github.com/steadyhands/steadyhands/tests/chaos/audit"
)

var taskPattern = regexp.MustCompile(`You are in conversation (\S+)\.`)

// answer is the model. No two of its replies are alike, so the audit can tell which purchase was stored and run.
func (r *run) answer(request llmtest.Request) llmtest.Reply {
	said := request.Texts("user")
	task := taskPattern.FindStringSubmatch(said[0])
	if task == nil {
		return llmtest.Fail(http.StatusBadRequest, "the prompt has lost its task")
	}
	found, _ := r.conversations.Load(task[1])
	c := found.(*conversation)
	seen := audit.Request{
		Serial: request.Number, Step: request.Turn, Time: request.Time, Whole: time.Now(),
		Replies: request.Texts("assistant"), Results: request.Texts("tool"), Said: said,
	}
	c.mu.Lock()
	c.Requests = append(c.Requests, seen)
	c.mu.Unlock()

	dice := rand.New(rand.NewPCG(c.seed, uint64(request.Turn)))
	reply := c.reply(request, dice)
	if !c.Delegate && request.Turn < c.steps && dice.IntN(12) == 0 {
		reply = r.delegation(c, request, dice)
	}
	midway := make(chan struct{})
	time.AfterFunc(between(dice, 0, 400*time.Millisecond), func() { close(midway) })
	select {
	case <-r.cuts:
		reply.Cut = true
	default:
		reply.Pause = midway
	}
	return reply
}

// delegation hands two steps to a delegate, whose commands have a witness of their own inside the parent's.
func (r *run) delegation(parent *conversation, request llmtest.Request, dice *rand.Rand) llmtest.Reply {
	c := &conversation{seed: dice.Uint64(), steps: 2}
	c.ID, c.Delegate = fmt.Sprint(parent.ID, "/", request.Number), true
	c.witness = filepath.Join(parent.witness, path.Base(c.ID))
	if err := os.Mkdir(c.witness, 0o755); err != nil {
		return llmtest.Fail(http.StatusBadRequest, err.Error())
	}
	r.conversations.Store(c.ID, c)
	return llmtest.Say(fmt.Sprint("reply ", request.Number)).And("delegate", llmtest.Args{"task": taskOf(c.ID)})
}

func taskOf(id string) string { return "You are in conversation " + id + ". Append lines." }

func (c *conversation) reply(request llmtest.Request, dice *rand.Rand) llmtest.Reply {
	reply := llmtest.Say(fmt.Sprint("reply ", request.Number))
	if request.Turn >= c.steps {
		return reply.And("finish", llmtest.Args{"message": "Done."})
	}
	if c.Delegate {
		return reply.And("execute_bash", llmtest.Args{"security_risk": "LOW", "command": fmt.Sprintf(
			"echo line-%d-0 >> /witness/%s/commands && sleep %.2f", request.Number, path.Base(c.ID), dice.Float64()*0.8)})
	}
	for call := range 1 + dice.IntN(2) {
		token := fmt.Sprintf("line-%d-%d", request.Number, call)
		if dice.IntN(4) == 0 {
			// Each edit has a file to itself, since two hosts may each rewrite one at the same time.
			name := fmt.Sprintf("edit-%d-%d", request.Number, call)
			if err := os.WriteFile(filepath.Join(c.witness, name), []byte("end\n"), 0o644); err != nil {
				return llmtest.Fail(http.StatusBadRequest, err.Error())
			}
			reply = reply.And("str_replace_editor", llmtest.Args{"command": "insert", "path": "/witness/" + name, "insert_line": 0, "new_str": token})
			continue
		}
		risk := "LOW"
		if dice.IntN(5) == 0 {
			risk = "HIGH"
		}
		reply = reply.And("execute_bash", llmtest.Args{"security_risk": risk, "command": fmt.Sprintf(
			"echo %s >> /witness/commands && sleep %.2f && echo %[1]s >> /workspace/lines", token, dice.Float64()*0.8)})
	}
	return reply
}

func between(dice *rand.Rand, least, most time.Duration) time.Duration {
	return least + time.Duration(dice.Int64N(int64(most-least)+1))
}
