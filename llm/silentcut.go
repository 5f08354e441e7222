package llm

import "slices"

const (
	// No tokenizer averages outside these bytes a token over a whole prompt of prose and code.
	fewestBytesPerToken, mostBytesPerToken = 2, 8
	// smallestWindow is below any real window: a smaller count is made up, not cut.
	smallestWindow = 1000
	// tellingGrowth is enough new text to raise any true count.
	tellingGrowth = 256
)

// count is a prompt's size, and the tokens that a server counted for it.
type count struct {
	form          string
	bytes, tokens int
	// trusted is set once the server's counts have risen with the prompt.
	trusted bool
}

func (c *count) plausible() bool {
	return c.bytes >= c.tokens*fewestBytesPerToken && c.bytes <= c.tokens*mostBytesPerToken
}

// silentCut notices that a server dropped part of the prompt without a word, as Ollama does. The only sign is its
// token count: far too low, or no higher than for a shorter prompt. Some servers make their counts up, so only
// Ollama is believed at once.
func (m *model) silentCut(request Request, r *reply) *Error {
	if m.API != apiChat || m.official() || len(request.Messages) == 0 {
		return nil
	}
	isOllama := r.fromOllama || m.provider == ollamaProvider
	now := &count{form: m.form, bytes: promptBytes(request), tokens: r.usage.input, trusted: isOllama}
	window := 0
	if isOllama && now.bytes > now.tokens*mostBytesPerToken {
		window = now.tokens
	}
	if before := m.earlierCount(request, now.bytes); before != nil {
		if before.trusted && now.tokens <= before.tokens && now.bytes >= before.bytes+tellingGrowth {
			window = before.tokens
		}
		now.trusted = isOllama || before.plausible() && now.plausible() && (before.trusted || now.tokens > before.tokens)
	}
	if window < smallestWindow || now.tokens < smallestWindow {
		request.Messages[len(request.Messages)-1].counted.Store(now)
		return nil
	}
	fault := failure(Overflow, "the server read only %d tokens of the prompt and dropped the rest: raise its context size "+
		"(for Ollama, OLLAMA_CONTEXT_LENGTH) and set %s to match", now.tokens, m.setting("max_input_tokens"))
	fault.Window = window
	return fault
}

// earlierCount returns the count of the latest prompt that this one, of that many bytes, extends.
func (m *model) earlierCount(request Request, bytes int) *count {
	newTurn := false
	for i, message := range slices.Backward(request.Messages) {
		c := message.counted.Load()
		if c == nil || i == len(request.Messages)-1 {
			bytes -= message.size()
			newTurn = newTurn || message.Role == User
			continue
		}
		// At a user's turn servers drop earlier reasoning, and the count falls with good reason.
		if c.form != m.form || c.bytes != bytes ||
			newTurn && slices.ContainsFunc(request.Messages, func(earlier *Message) bool { return earlier.Opaque != nil }) {
			return nil
		}
		return c
	}
	return nil
}

// promptBytes is the size of a request's text, without images and syntax.
func promptBytes(request Request) (size int) {
	for _, tool := range request.Tools {
		size += len(tool.Description) + len(tool.Schema)
	}
	for _, message := range request.Messages {
		size += message.size()
	}
	return size
}

func (m *Message) size() int {
	size := len(m.Text)
	for i := range m.Calls {
		size += len(m.Calls[i].Args)
	}
	return size
}
