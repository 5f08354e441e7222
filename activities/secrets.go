package activities

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"

	"github.com/steadyhands/steadyhands/config"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/llm"
	"github.com/steadyhands/steadyhands/sandbox/runner/mask"
)

// shortestUnmistakable is the length from which a value does not occur by chance. A shorter key is a placeholder
// such as "ollama", and a shorter secret in a model's call is a word that the model happens to use.
const shortestUnmistakable = 12

var (
	// jsonString matches a string of valid JSON, with the colon after it if it is a key.
	jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"(?:\s*:)?`)
	// talkingTools only carry words, which lose nothing by being masked.
	talkingTools = []string{event.ToolFinish, event.ToolAsk, event.ToolDecline, event.ToolThink, event.ToolPlan, event.ToolDelegate}
)

// Masker hides a configuration's model keys and secrets, and the further secrets that are named.
func Masker(cfg *config.Config, secrets []string) *mask.Masker {
	return mask.New(hiddenValues(cfg, secrets))
}

func hiddenValues(cfg *config.Config, secrets []string) []string {
	values := unmistakable(llm.Keys(cfg))
	for _, name := range slices.Concat(secrets, cfg.Security.Secrets) {
		values = append(values, cfg.Env[name])
	}
	return values
}

func unmistakable(values []string) []string {
	return slices.DeleteFunc(slices.Clone(values), func(value string) bool { return len(value) < shortestUnmistakable })
}

// MaskJSON hides secrets in a document's strings. Its keys, and all bytes of a string without a secret, stay.
func MaskJSON(masker *mask.Masker, document json.RawMessage) json.RawMessage {
	if masker == nil || len(document) == 0 {
		return document
	}
	return jsonString.ReplaceAllFunc(document, func(literal []byte) []byte {
		var text string
		if json.Unmarshal(literal, &text) != nil {
			return literal // a key
		}
		if masked := masker.String(text); masked != text {
			literal, _ = json.Marshal(masked)
		}
		return literal
	})
}

// hideSecrets masks all of an event that a user, a model or a tool has written.
func (s *session) hideSecrets(e *event.Event) {
	if s.masker == nil {
		return
	}
	hide := func(texts ...*string) {
		for _, text := range texts {
			*text = s.masker.String(*text)
		}
	}
	hide(&e.Text)
	switch {
	case e.System != nil:
		e.System.Skills = slices.Clone(e.System.Skills)
		for i := range e.System.Skills {
			hide(&e.System.Skills[i].Text)
		}
	case e.Reply != nil:
		hide(&e.Reply.Reasoning)
		for i := range e.Reply.Actions {
			s.hideInAction(&e.Reply.Actions[i])
		}
		if opaque := e.Reply.Opaque; opaque != nil {
			opaque.Data = MaskJSON(s.callMasker, opaque.Data)
		}
	case e.Result != nil:
		hide(&e.Result.Diff, &e.Result.Differs)
		for i := range e.Result.Plan {
			hide(&e.Result.Plan[i].Title, &e.Result.Plan[i].Notes)
		}
		if ending := e.Result.Ending; ending != nil {
			ending.Message, ending.Outputs = s.masker.String(ending.Message), MaskJSON(s.masker, ending.Outputs)
		}
	case e.View != nil:
		hide(&e.View.Summary)
	}
}

// hideInAction masks a call whose model has worked a secret out. With the mask in it, a command or an edit would do
// something else than was meant, so it is sent back.
func (s *session) hideInAction(action *event.Action) {
	action.Fault, action.Rating.Reason = s.masker.String(action.Fault), s.masker.String(action.Rating.Reason)
	masked := MaskJSON(s.callMasker, action.Args)
	if string(masked) == string(action.Args) {
		return
	}
	// The summary may have been cut in the middle of the secret.
	action.Args, action.Summary = masked, action.Tool
	if !slices.Contains(talkingTools, action.Tool) {
		action.Rating = harmless
		action.Fault = fmt.Sprintf("This call did not run, because it spells out a secret (shown as %s). "+
			"Use the secret's variable in a command instead.", mask.Hidden)
	}
}

// requireSecrets keeps commands from running without a secret that they were promised, and so unmasked.
func (s *session) requireSecrets() error {
	for _, name := range s.base.Settings.Secrets {
		if s.secrets[name] == "" {
			return faultError{fault: NoKey, error: fmt.Errorf(
				"the secret %s is missing; set it and run `steady resume`, or give it to the worker and send resume", name)}
		}
	}
	return nil
}
