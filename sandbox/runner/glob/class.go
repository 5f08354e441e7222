package glob

import (
	"regexp"
	"strings"
)

var (
	// escapeOrClass matches escapes too, so that an escaped bracket opens no class.
	escapeOrClass = regexp.MustCompile(`\\.|\[([!^]?)(\]?(?:\[:[a-z]+:\]|\\.|[^\]\\])*)\]`)
	classMember   = regexp.MustCompile(`\[:[a-z]+:\]|(\\?.)(?:-(\\?.))?`)
	namedClasses  = map[string]string{
		"[:digit:]": "0-9", "[:lower:]": "a-z", "[:upper:]": "A-Z", "[:alpha:]": "a-zA-Z", "[:alnum:]": "a-zA-Z0-9",
		"[:xdigit:]": "0-9a-fA-F", "[:blank:]": " \t", "[:space:]": " \t-\r",
	}
)

// respellClasses rewrites git's character classes for path.Match, which knows no "!" and no names, and wants a
// literal "-" or "]" escaped.
func respellClasses(glob string) string {
	return escapeOrClass.ReplaceAllStringFunc(glob, func(found string) string {
		if found[0] != '[' {
			return found
		}
		parts := escapeOrClass.FindStringSubmatch(found)
		return "[" + strings.ReplaceAll(parts[1], "!", "^") + classMember.ReplaceAllStringFunc(parts[2], respellMember) + "]"
	})
}

func respellMember(member string) string {
	ends := classMember.FindStringSubmatch(member)
	switch low, high := ends[1], ends[2]; {
	case low == "":
		return namedClasses[member]
	case high == "":
		return escaped(low)
	default:
		return escaped(low) + "-" + escaped(high)
	}
}

func escaped(char string) string {
	if char[0] == '\\' {
		return char
	}
	return `\` + char
}
