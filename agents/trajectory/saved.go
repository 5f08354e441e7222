package trajectory

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/steadyhands/steadyhands/event"
)

// content is what a saved message says.
type content struct {
	text   string
	images []event.Image
}

type contentPart struct {
	Text     string `json:"text"`
	ImageURL struct {
		URL string `json:"url"`
	} `json:"image_url"`
	ImageURLs []string `json:"image_urls"`
}

// UnmarshalJSON reads a string, a part, a list of parts or null.
func (c *content) UnmarshalJSON(data []byte) error {
	parts := make([]contentPart, 1)
	var err error
	switch data[0] {
	case '"':
		err = json.Unmarshal(data, &parts[0].Text)
	case '{':
		err = json.Unmarshal(data, &parts[0])
	default:
		err = json.Unmarshal(data, &parts)
	}
	for _, part := range parts {
		c.addText(part.Text)
		for _, url := range append(part.ImageURLs, part.ImageURL.URL) {
			c.addImage(url)
		}
	}
	return err
}

func (c *content) addText(text string) {
	if c.text != "" && text != "" {
		c.text += "\n"
	}
	c.text += text
}

// addImage takes an image that the URL itself holds. Any other is named, and not fetched.
func (c *content) addImage(url string) {
	mediaType, encoded, inline := strings.Cut(strings.TrimPrefix(url, "data:"), ";base64,")
	if data, err := base64.StdEncoding.DecodeString(encoded); inline && err == nil {
		c.images = append(c.images, event.Image{MediaType: mediaType, Data: data})
	} else if url != "" {
		c.addText("[An image at " + event.Line(url, messageBytes) + "]")
	}
}

// savedCall has its name and arguments either beside its id or under function.
type savedCall struct {
	ID        string     `json:"id"`
	Name      string     `json:"name"`
	Arguments string     `json:"arguments"`
	Function  *savedCall `json:"function"`
}

func (im *importer) addCall(id string, call savedCall) {
	function := cmp.Or(call.Function, &call)
	im.call(id, function.Name, function.Arguments)
}

// savedMessage is a file of the layout with messages/, and the heart of a MessageEvent.
type savedMessage struct {
	Role      string      `json:"role"`
	Content   content     `json:"content"`
	Reasoning string      `json:"reasoning_content"`
	Calls     []savedCall `json:"tool_calls"`
	CallID    string      `json:"tool_call_id"`
}

func (im *importer) addMessage(p piece) error {
	var message savedMessage
	if err := p.decode(&message); err != nil {
		return err
	}
	return im.addSavedMessage(message, p.line)
}

func (im *importer) addSavedMessage(message savedMessage, line int) error {
	switch message.Role {
	case "system":
		if len(im.events) == 0 {
			im.system = message.Content.text
		} else {
			im.note(message.Content.text)
		}
	case "user":
		im.message(message.Content)
	case "assistant":
		im.reply(message.Content.text, message.Reasoning)
		for _, call := range message.Calls {
			im.addCall(call.ID, call)
		}
	case "tool":
		im.result(message.CallID, message.Content, event.Result{Outcome: event.OutcomeOK})
	default:
		return fmt.Errorf("line %d: the role %q is not system, user, assistant or tool", line, event.Line(message.Role, quotedBytes))
	}
	return nil
}

// savedEvent is a file of the layout with events/.
type savedEvent struct {
	Kind         string       `json:"kind"`
	Timestamp    string       `json:"timestamp"`
	SystemPrompt content      `json:"system_prompt"`
	Message      savedMessage `json:"llm_message"`
	Thought      content      `json:"thought"`
	Reasoning    string       `json:"reasoning_content"`
	Response     string       `json:"llm_response_id"`
	Call         savedCall    `json:"tool_call"`
	CallID       string       `json:"tool_call_id"`
	Observation  struct {
		Content  content `json:"content"`
		Output   content `json:"output"`
		IsError  bool    `json:"is_error"`
		ExitCode *int    `json:"exit_code"`
	} `json:"observation"`
	Error     content `json:"error"`
	Rejection string  `json:"rejection_reason"`
}

// addEvent passes over the kinds that the model never saw, and over condensations: ours are made afresh.
func (im *importer) addEvent(p piece) error {
	var e savedEvent
	if err := p.decode(&e); err != nil {
		return err
	}
	im.now, _ = time.Parse("2006-01-02T15:04:05", e.Timestamp) // without one, the log supplies the time
	switch e.Kind {
	case "":
		return fmt.Errorf("line %d: the event has no kind", p.line)
	case "SystemPromptEvent":
		im.system = e.SystemPrompt.text
	case "MessageEvent":
		return im.addSavedMessage(e.Message, p.line)
	case "ActionEvent":
		if e.Response == "" || e.Response != im.response || im.events[len(im.events)-1].Reply == nil {
			im.reply(e.Thought.text, e.Reasoning)
		}
		im.response = e.Response
		im.addCall(e.CallID, e.Call)
	case "ObservationEvent":
		o := e.Observation
		result := event.Result{Outcome: event.OutcomeOK, ExitCode: o.ExitCode}
		if o.IsError || o.ExitCode != nil && *o.ExitCode > 0 {
			result.Outcome = event.OutcomeFailed
		}
		o.Content.addText(o.Output.text)
		im.result(e.CallID, o.Content, result)
	case "AgentErrorEvent":
		im.result(e.CallID, e.Error, event.Result{Outcome: event.OutcomeError})
	case "UserRejectObservation":
		im.result(e.CallID, content{text: "The user rejected this action. " + e.Rejection}, event.Result{Outcome: event.OutcomeRejected})
	}
	return nil
}
