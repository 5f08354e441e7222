package rig

import (
	"slices"
	"strings"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/llm/llmtest"
)

// Obey is a model that does what the user's latest orders say, a line a step, and then finishes. A line is
// "$ COMMAND", "? QUESTION", or "> ORDER" for a delegate. It needs no script, so it also serves after a rewind or a fork.
func Obey(request llmtest.Request) llmtest.Reply {
	taken := 0
	for _, message := range slices.Backward(request.Messages) {
		if message.Role == "assistant" {
			taken++
		}
		if orders := ordersIn(message); len(orders) > taken {
			return orders[taken]
		} else if len(orders) > 0 {
			break
		}
	}
	return llmtest.Finish("Done.")
}

func ordersIn(message llmtest.Message) (orders []llmtest.Reply) {
	if message.Role != "user" {
		return nil
	}
	for line := range strings.SplitSeq(message.Text, "\n") {
		switch kind, rest, _ := strings.Cut(line, " "); kind {
		case "$":
			orders = append(orders, llmtest.Bash(rest))
		case "?":
			orders = append(orders, llmtest.Use(event.ToolAsk, llmtest.Args{"question": rest}))
		case ">":
			orders = append(orders, llmtest.Use(event.ToolDelegate, llmtest.Args{"task": rest}))
		}
	}
	return orders
}

// Orders makes a task or a message for Obey.
func Orders(lines ...string) string { return strings.Join(lines, "\n") }

// Order sends a conversation orders for Obey, and waits until `wait` exits with a code.
func (u *User) Order(id string, code int, lines ...string) {
	u.T.Helper()
	messages := len(u.Numbers(id, event.KindMessage))
	u.Must("send", id, Orders(lines...))
	Until(u.T, "a reply to the message", func() bool {
		sent, replies := u.Numbers(id, event.KindMessage), u.Numbers(id, event.KindReply)
		return len(sent) > messages && len(replies) > 0 && replies[len(replies)-1] > sent[messages]
	})
	u.Expect(code, "wait", id)
}

// Numbers lists the numbers of a conversation's events of one kind.
func (u *User) Numbers(id string, kind event.Kind) (numbers []int) {
	u.T.Helper()
	for _, e := range u.Events(id) {
		if e.Kind == kind {
			numbers = append(numbers, e.ID)
		}
	}
	return numbers
}
