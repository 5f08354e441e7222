package parse

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/steadyhands/steadyhands/llm"
)

// StopSequence ends a reply at its first call, before the model can make up the result.
const StopSequence = "</function"

const closeParameter = "</parameter>"

var (
	functionTag = regexp.MustCompile(`<function=["']?([\w.:-]{1,128})["']?\s*>`)
	// Models also write <parameter=name=value</parameter>.
	parameterTag = regexp.MustCompile(`^\s*<parameter=["']?([\w.:-]{1,128})["']?\s*[>=]`)
	// A value may itself hold the closing tag. It ends at the one that another tag, or nothing, follows.
	valueEnd = regexp.MustCompile(`</parameter>\s*(?:<parameter=|</function|</tool_call>|$)`)
	wrapper  = regexp.MustCompile("(?:<tool_call>|```xml)\\s*$")
)

// Text reads one call in the form <function=NAME><parameter=KEY>VALUE</parameter></function> and drops what follows it.
type Text struct{}

// Parse prefers native calls, which some models make even when they are offered no tools.
func (Text) Parse(response llm.Response) (string, []Call) {
	tag := functionTag.FindStringSubmatchIndex(response.Text)
	if tag == nil || len(response.Calls) > 0 {
		return Native{}.Parse(response)
	}
	values, rest, fault := readParameters(response.Text[tag[1]:])
	if response.Truncated && !strings.HasPrefix(strings.TrimSpace(rest), StopSequence) {
		fault = cutByLimit
	}
	// Every value is a string here. The action parser gives it the type that the tool's schema names.
	arguments, _ := json.Marshal(values)
	call := Call{Call: llm.Call{Name: response.Text[tag[2]:tag[3]], Arguments: string(arguments)}, Fault: fault}
	return strings.TrimSpace(wrapper.ReplaceAllString(response.Text[:tag[0]], "")), []Call{call}
}

func readParameters(text string) (values map[string]string, rest, fault string) {
	values = map[string]string{}
	for {
		tag := parameterTag.FindStringSubmatch(text)
		if tag == nil {
			if strings.Contains(beforeStop(text), "<parameter") {
				fault = "The call did not run: write each argument as <parameter=NAME>VALUE</parameter>, with nothing between them."
			}
			return values, text, fault
		}
		name, value := tag[1], text[len(tag[0]):]
		end := endOfValue(value)
		if end < 0 {
			return values, "", fmt.Sprintf("The call did not run: the parameter %s has no closing %s. "+
				"A value cannot hold the text that closes a function.", name, closeParameter)
		}
		if _, twice := values[name]; twice {
			return values, "", fmt.Sprintf("The call did not run: the parameter %s is given twice.", name)
		}
		values[name], text = value[:end], value[end+len(closeParameter):]
	}
}

func endOfValue(text string) int {
	if match := valueEnd.FindStringIndex(text); match != nil {
		return match[0]
	}
	return -1
}

func beforeStop(text string) string {
	before, _, _ := strings.Cut(text, StopSequence)
	return before
}
