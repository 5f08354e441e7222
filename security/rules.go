package security

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// rule is a pattern of the user's: words, in which * stands for any text.
type rule []string

type rules []rule

func parseRules(key string, patterns []string) (rules, error) {
	var parsed rules
	for _, pattern := range patterns {
		words := strings.Fields(pattern)
		if len(words) == 0 || strings.ContainsAny(pattern, "|&;<>()`$'\"") {
			return nil, fmt.Errorf("%s has the rule %q: write the first words of one command, such as \"git push\", "+
				"or a tool's name, without quotes or shell operators; * stands for any text", key, pattern)
		}
		for len(words) > 1 && words[len(words)-1] == "*" {
			words = words[:len(words)-1]
		}
		parsed = append(parsed, words)
	}
	return parsed, nil
}

// reach returns the length of the longest rule that the command begins with, word for word.
func (rs rules) reach(command []value) int {
	longest := 0
	for _, r := range rs {
		if len(r) <= len(command) && slices.EqualFunc(r, command[:len(r)], func(pattern string, word value) bool {
			// Neither "scripts/../x" nor "scripts/$x" is what "scripts/*" means.
			return pattern == word.text || (!word.is(computed) && !strings.Contains(word.text, "..") && wildcard(pattern, word.text))
		}) {
			longest = max(longest, len(r))
		}
	}
	return longest
}

// checkDenied matches more loosely than allow rules do: options may come anywhere.
func (in *inspection) checkDenied(name string, args []value) {
	for _, r := range in.deny {
		if wildcard(programName(r[0]), programName(name)) && matches(r[1:], args) {
			in.deniedBy = strconv.Quote(strings.Join(r, " "))
		}
	}
}

// matches reports whether args hold the pattern's options anywhere and begin with its operands. In a pattern,
// a|b is either, and ... is any number of operands.
func matches(pattern []string, args []value) bool {
	var operands []string
	for _, word := range pattern {
		if word[0] != '-' {
			operands = append(operands, word)
		} else if !hasFlag(args, strings.ReplaceAll(word, "|", " ")) {
			return false
		}
	}
	skippable := false // a word after an option may be that option's value
	for _, arg := range args {
		switch {
		case len(operands) == 0:
			return true
		case isFlag(arg.text) || strings.HasPrefix(arg.text, "+"):
			skippable = arg.text[0] == '-' && !strings.Contains(arg.text, "=")
		case operands[0] == "..." && len(operands) > 1:
			if isAnyOf(operands[1], arg.text) {
				operands = operands[2:]
			}
		case isAnyOf(operands[0], arg.text):
			operands, skippable = operands[1:], false
		case skippable:
			skippable = false
		default:
			return false
		}
	}
	return len(operands) == 0
}

func isAnyOf(alternatives, text string) bool {
	for pattern := range strings.SplitSeq(alternatives, "|") {
		if wildcard(pattern, text) {
			return true
		}
	}
	return false
}

// wildcard matches text against a pattern in which * stands for any text, slashes included.
func wildcard(pattern, text string) bool {
	head, rest, more := strings.Cut(pattern, "*")
	if !more || !strings.HasPrefix(text, head) {
		return pattern == text
	}
	text = text[len(head):]
	for {
		if head, rest, more = strings.Cut(rest, "*"); !more {
			return strings.HasSuffix(text, head)
		}
		if _, text, more = strings.Cut(text, head); !more {
			return false
		}
	}
}
