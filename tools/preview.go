package tools

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/sandbox/runner/files"
)

const summaryBytes = 160

// Preview shows all that an action would do to whoever confirms it: the whole command, a diff, or the arguments.
func Preview(a event.Action) string {
	args, _ := readArguments(string(a.Args))
	switch {
	case a.Tool == event.ToolBash && args.text("command") != "":
		return visible(commandText(args))
	case a.Tool == event.ToolEditor:
		return visible(argumentsOf[editorArgs](a).preview())
	case a.Tool == event.ToolPatch:
		return visible(args.text("patch"))
	}
	var indented bytes.Buffer
	_ = json.Indent(&indented, a.Args, "", "  ")
	return visible(a.Tool + " " + indented.String())
}

// summarise says in one line what an action does. It goes by the arguments, never by the model's own account.
func summarise(a event.Action, args arguments) string {
	var text string
	switch a.Tool {
	case event.ToolBash:
		text = commandText(args)
	case event.ToolEditor:
		text = args.text("command") + " " + args.text("path")
	case event.ToolPatch:
		text = "patch " + strings.Join(files.PatchPaths(args.text("patch")), ", ")
	case event.ToolGlob, event.ToolGrep:
		text = a.Tool + " " + args.text("pattern") + " " + args.text("path")
	case event.ToolThink:
		text = "think: " + args.text("thought")
	case event.ToolPlan:
		text = argumentsOf[planArgs](a).summary()
	case event.ToolWait:
		text = fmt.Sprintf("wait %s %s", WaitFor(a), args.text("reason"))
	case event.ToolDelegate:
		text = strings.TrimSpace("delegate "+args.text("agent")) + ": " + args.text("task")
	case event.ToolAsk:
		text = "ask: " + args.text("question")
	case event.ToolFinish:
		text = "finish: " + args.text("message")
	case event.ToolDecline:
		text = "decline: " + args.text("reason")
	default:
		text = a.Tool + " " + string(a.Args)
	}
	return event.Line(visible(text[:min(len(text), 8*summaryBytes+1)]), summaryBytes)
}

func commandText(args arguments) string {
	command := args.text("command")
	if input, _ := args.get("is_input"); command != "" && (input == true || input == "true") {
		return "input: " + command
	}
	if command == "" {
		return "wait for the running command"
	}
	return command
}

// visible spells control characters out. Stripping an escape sequence would hide the part of a command inside it.
func visible(text string) string {
	var out strings.Builder
	for _, r := range text {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
