package llm

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

var (
	overflowWords = regexp.MustCompile(`(?i)context_length_exceeded|exceed_context_size|request_too_large|` +
		`(prompt|input|request|message)s? (is |was |are )?too long|maximum (context|prompt|model) length|` +
		`(exceed|longer than|greater than|larger than|overflow)[^.]{0,60}context[ _](window|length|size|limit)|` +
		`context[ _](window|length|size|limit)[^.]{0,30}(exceed|overflow)|` +
		`(input|prompt) (token count|tokens|length)[^.]{0,40}exceed|exceeded model token limit|` +
		`reduce the length of the (messages|prompt)|too many (input|prompt) tokens|` +
		`no user query found in messages`) // Ollama, once it has cut the task off
	windowWords = regexp.MustCompile(`(?i)tokens > (\d+) maximum|tokens allowed \(?(\d+)|` +
		`context (?:length|window|size|limit)(?: is| of)?(?: only)? \(?(\d+)|(?:prompt|model) length (?:is|of) (\d+)|` +
		`context limit: \d+ \+ \d+ > (\d+)|limit of (\d+) tokens`)
	throttleWords  = regexp.MustCompile(`(?i)rate.?limit|too many requests|resource.?exhausted|throttl`)
	unpaidWords    = regexp.MustCompile(`insufficient_quota|billing_(error|hard_limit_reached|not_active)`)
	outageWords    = regexp.MustCompile(`(?i)bad gateway|time.?out|timed out|unavailable|server error|overloaded|\b5[02]\d\b`)
	responsesWords = regexp.MustCompile(`(?i)v1/responses|responses (api|endpoint)|not a chat model|chatCompletion operation does not work`)
	noToolsWords   = regexp.MustCompile(`(?i)not support (tool|function)|support tool use|tool.call.parser|--jinja`)
	refusalWords   = regexp.MustCompile(`(?i)unsupported param|--jinja`) // llama.cpp says these with a 500
	imageWords     = regexp.MustCompile(`(?i)image|picture|multi.?modal|media.?type`)
	markup         = regexp.MustCompile(`(?is)<(script|style)\b.*?</(script|style)>|<[^>]*>`)

	// statusOfKind stands in for the status of an error that comes inside a 200.
	statusOfKind = map[string]int{
		"invalid_request_error": 400, "invalid_prompt": 400, "INVALID_ARGUMENT": 400, "BadRequestError": 400,
		"authentication_error": 401, "invalid_api_key": 401, "permission_error": 403, "not_found_error": 404, "model_not_found": 404,
	}
)

// problem is a provider's error object, in any of their shapes.
type problem struct {
	Message, Type, Code, Status, Param looseString
	// Detail is FastAPI's, and Metadata.Raw holds the words of the provider behind OpenRouter.
	Detail   looseString
	Metadata struct{ Raw looseString }
	Window   int `json:"n_ctx"`
	Details  []struct{ RetryDelay string }
	Error    json.RawMessage
}

// looseString is a string, or the JSON of whatever a server sends in its place.
type looseString string

func (s *looseString) UnmarshalJSON(data []byte) error {
	if data[0] == '"' || data[0] == 'n' {
		return json.Unmarshal(data, (*string)(s))
	}
	*s = looseString(data)
	return nil
}

func readProblem(data []byte) problem {
	var list []json.RawMessage
	if json.Unmarshal(data, &list) == nil && len(list) > 0 {
		data = list[0]
	}
	var p problem
	if json.Unmarshal(data, &p.Message) != nil {
		return problem{Message: looseString(markup.ReplaceAll(data, []byte(" ")))}
	}
	whole := p.Message
	p.Message = ""
	_ = json.Unmarshal(data, &p) // a field of another type than expected is as good as absent
	if isSet(p.Error) && (p.Message == "" || p.Error[0] == '{') {
		return readProblem(p.Error)
	}
	p.Message = cmp.Or(p.Message, p.Detail, whole)
	return p
}

func isSet(value json.RawMessage) bool {
	return !slices.Contains([]string{"", "null", `""`, "{}", "false"}, string(value))
}

// failure classes the problem. status is 0 where it came inside a 200.
func (p problem) failure(status int, header http.Header) *Error {
	words := strings.TrimSpace(string(p.Message + " " + p.Metadata.Raw))
	kinds := string(p.Code + " " + p.Type + " " + p.Status)
	fault := &Error{Class: Down, Message: "the model's server reported an error: " + words, status: status}
	if status != 0 {
		fault.Message = fmt.Sprintf("the model's server answered %d: %s", status, cmp.Or(words, http.StatusText(status)))
	} else if code, _ := strconv.Atoi(string(p.Code)); code >= 400 && code < 600 {
		fault.status = code
	} else {
		fault.status = cmp.Or(statusOfKind[string(p.Code)], statusOfKind[string(p.Type)], statusOfKind[string(p.Status)])
	}
	switch status = fault.status; {
	case unpaidWords.MatchString(kinds):
		fault.Class = Fatal
	case status == http.StatusTooManyRequests, status == 0 && throttleWords.MatchString(kinds+words):
		fault.Class, fault.RetryAfter = Throttled, p.retryAfter(header)
	case status == http.StatusRequestEntityTooLarge, overflowWords.MatchString(kinds + words):
		fault.Class, fault.Window = Overflow, cmp.Or(p.Window, windowIn(words))
	case throttleWords.MatchString(kinds):
		fault.Class, fault.RetryAfter = Throttled, p.retryAfter(header)
	case status == http.StatusBadRequest, status == http.StatusUnprocessableEntity,
		status == http.StatusInternalServerError && refusalWords.MatchString(words):
		fault.Class, fault.refusal = Fatal, string(p.Param)+" "+words
	case status == 0, status >= 500, status == http.StatusRequestTimeout, status == http.StatusConflict:
		fault.RetryAfter = p.retryAfter(header)
	default:
		fault.Class = Fatal
	}
	// Ollama and llama.cpp answer a picture that they cannot read with a 500.
	invalid := fault.refusal != "" || status == http.StatusUnsupportedMediaType || status == http.StatusInternalServerError && fault.Class == Down
	fault.BlamesImage = invalid && imageWords.MatchString(kinds+string(p.Param)+words)
	return fault
}

func windowIn(words string) int {
	match := windowWords.FindStringSubmatch(words)
	if match == nil {
		return 0
	}
	window, _ := strconv.Atoi(cmp.Or(match[1:]...))
	return window
}

func (p problem) retryAfter(header http.Header) time.Duration {
	if at, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		return max(time.Until(at), 0)
	}
	spellings := []string{header.Get("Retry-After-Ms") + "ms", header.Get("Retry-After") + "s"}
	for _, detail := range p.Details {
		spellings = append(spellings, detail.RetryDelay)
	}
	for _, spelling := range spellings {
		if wait, err := time.ParseDuration(spelling); err == nil && wait > 0 {
			return wait
		}
	}
	return 0
}

func httpFailure(status int, header http.Header, page []byte) *Error {
	if status < http.StatusBadRequest {
		fault := failure(Fatal, "the model's server redirects to %s, where the key is not sent", header.Get("Location"))
		fault.status = status
		return fault
	}
	return readProblem(page).failure(status, header)
}

// embeddedFailure returns the failure that an event or document of a 200 reports, if it is one.
func embeddedFailure(data []byte, header http.Header) *Error {
	if !bytes.Contains(data, []byte(`"error"`)) {
		return nil
	}
	var top struct {
		Type, Object string
		Error        json.RawMessage
	}
	_ = json.Unmarshal(data, &top) // what is not JSON fails in the wire's decoder
	if data[0] != '[' && !isSet(top.Error) && top.Type != "error" && top.Object != "error" {
		return nil
	}
	return readProblem(data).failure(0, header)
}

// pageFailure classes a 200 that is no model's answer: a proxy's word of an outage, or some other site.
func pageFailure(page []byte) *Error {
	words := string(readProblem(page[:min(len(page), maxErrorBodyBytes)]).Message)
	if outageWords.MatchString(words) {
		return failure(Down, "a proxy answered in place of the model: %s", words)
	}
	return failure(Unreachable, "the answer is a page, not a model's reply: %s", words)
}

func connectionFailure(err error, baseURL string) *Error {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	network, _ := errors.AsType[*net.OpError](err)
	if untrusted || notTLS || network != nil && (network.Op == "dial" || network.Op == "proxyconnect") {
		return failure(Unreachable, "cannot reach %s: %v", baseURL, err)
	}
	return cut("the reply broke off: %v", err)
}

// cut is a failure that another try at once is likely to mend.
func cut(format string, args ...any) *Error {
	fault := failure(Down, format, args...)
	fault.quick = true
	return fault
}

// unfinished is the failure of a stream that ended, with err or cleanly, before its last event.
func unfinished(err error) error {
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	return cut("the reply ended before it was finished")
}

func tooLarge() *Error {
	return failure(Fatal, "the reply is larger than %d MB: set max_output_tokens", maxEventBytes>>20)
}

func filtered() *Error {
	return failure(Fatal, "the provider's content filter refused the reply: reword the task or change the model")
}

// advice returns the next step after a failure, to follow its message.
func (m *model) advice(fault *Error, key string) string {
	switch {
	case fault.status == http.StatusUnauthorized && key == "":
		return "; " + m.keyAdvice()
	case fault.status == http.StatusUnauthorized:
		return "; check the key in " + cmp.Or(m.APIKeyEnv, m.APIKeyFile, m.setting("api_key"))
	case fault.Class == Fatal && m.API == apiChat && responsesWords.MatchString(fault.Message):
		return "; set " + m.setting("api") + " to responses"
	case fault.Class == Fatal && noToolsWords.MatchString(fault.Message):
		return "; for a model without tool calls, set " + m.setting("text_tools") + " to true"
	case fault.Class == Fatal && strings.Contains(fault.Message, "max_tokens"):
		return "; set " + m.setting("max_output_tokens")
	case fault.status == http.StatusNotFound:
		return fmt.Sprintf("; check the model's name (%s) and URL (%s)", m.info.Name, m.BaseURL)
	case fault.Class == Unreachable, fault.status/100 == 3:
		return "; check the server and " + m.setting("base_url")
	}
	return ""
}
