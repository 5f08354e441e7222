package security

import (
	"slices"
	"strings"
)

// setOf makes a set of all the words in the lists.
func setOf(lists ...string) map[string]bool {
	set := map[string]bool{}
	for _, list := range lists {
		for word := range strings.FieldsSeq(list) {
			set[word] = true
		}
	}
	return set
}

func listed(list, word string) bool {
	for entry := range strings.FieldsSeq(list) {
		if entry == word {
			return true
		}
	}
	return false
}

func isFlag(text string) bool { return len(text) > 1 && text[0] == '-' }

// hasFlag reports whether any argument could be one of the flags: alone, in a cluster or abbreviated.
// It looks past "--", which may be another option's value.
func hasFlag(args []value, flags string) bool {
	for _, arg := range args {
		if !isFlag(arg.text) {
			continue
		}
		name, _, _ := strings.Cut(arg.text, "=")
		for flag := range strings.FieldsSeq(flags) {
			if name == flag || abbreviates(name, flag) || clusters(name, flag) {
				return true
			}
		}
	}
	return false
}

func abbreviates(name, flag string) bool {
	return len(name) > 2 && name[1] == '-' && strings.HasPrefix(flag, name)
}

// clusters reports whether name holds all the letters of a flag such as -f or -rf.
func clusters(name, flag string) bool {
	if len(name) < 2 || name[1] == '-' || len(flag) < 2 || flag[1] == '-' || len(flag) > 3 {
		return false
	}
	return strings.Contains(name, flag[1:2]) && strings.Contains(name, flag[len(flag)-1:])
}

// mayHideFlags reports whether the shell could turn an argument into options that cannot be seen here.
func mayHideFlags(args []value) bool {
	return slices.ContainsFunc(args, func(arg value) bool {
		return arg.is(computed) || (arg.is(globbed) && strings.IndexAny(arg.text, "-*?[") == 0)
	})
}

type option struct {
	name  string
	value value
}

type options []option

// values returns the values of the options with these names.
func (os options) values(names string) []value {
	var values []value
	for _, o := range os {
		if listed(names, o.name) {
			values = append(values, o.value)
		}
	}
	return values
}

func (os options) has(names string) bool { return len(os.values(names)) > 0 }

// leadingOptions reads options as getopt does, up to the first operand. Those listed in valued take a value.
func leadingOptions(args []value, valued string) (found options, rest []value) {
	for len(args) > 0 && isFlag(args[0].text) && args[0].text != "--" {
		arg := args[0]
		args = args[1:]
		name, text, attached := strings.Cut(arg.text, "=")
		if arg.text[1] != '-' {
			for name, text = arg.text[:2], arg.text[2:]; text != "" && !listed(valued, name); name, text = "-"+text[:1], text[1:] {
				found = append(found, option{name: name})
			}
			attached = text != ""
		}
		o := option{name, value{text, arg.from}}
		if !attached && listed(valued, name) && len(args) > 0 {
			o.value, args = args[0], args[1:]
		}
		found = append(found, o)
	}
	return found, args
}

// splitOptions reads options that may come between the operands.
func splitOptions(args []value, valued string) (found options, operands []value) {
	for {
		more, rest := leadingOptions(args, valued)
		found = append(found, more...)
		if len(rest) == 0 || rest[0].text == "--" {
			return found, append(operands, afterDashes(rest)...)
		}
		operands, args = append(operands, rest[0]), rest[1:]
	}
}

func afterDashes(args []value) []value {
	if len(args) > 0 && args[0].text == "--" {
		return args[1:]
	}
	return args
}
