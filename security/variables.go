package security

import (
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// harmlessVariables may be set for one command without changing what that command runs.
var harmlessVariables = setOf("LANG LANGUAGE LC_ALL LC_COLLATE LC_CTYPE LC_NUMERIC TZ NO_COLOR TERM COLUMNS CI")

func (in *inspection) assign(assign *syntax.Assign, stdin value, forOneCommand bool) {
	v := in.single(assign.Value, stdin, expand.Literal)
	if assign.Name == nil || assign.Naked {
		return
	}
	if assign.Index != nil {
		in.medium("sets an element of an array")
		in.children(assign.Index, stdin)
	}
	if assign.Array != nil {
		var elements []*syntax.Word
		for _, element := range assign.Array.Elems {
			if element.Value != nil {
				elements = append(elements, element.Value)
			}
		}
		v = join(in.words(elements, stdin), " ")
	}
	if assign.Append {
		v = join([]value{in.variable(assign.Name.Value), v}, "")
	}
	in.set(assign.Name.Value, v, forOneCommand)
}

func (in *inspection) set(name string, v value, forOneCommand bool) {
	in.variables[name] = v
	if !forOneCommand || !harmlessVariables[name] {
		in.medium("sets the variable " + name)
	}
	if isAnyOf("PROMPT_COMMAND|*PAGER|*EDITOR|GIT_SSH_COMMAND|GIT_EXTERNAL_DIFF|GIT_CONFIG_VALUE_*", name) {
		in.script(v, value{})
	}
}

// function inspects a call of a function that the script has defined.
func (in *inspection) function(name string, body *syntax.Stmt, c call) value {
	if body == nil { // a call from within itself
		if c.stdin.from != 0 {
			in.high("is a fork bomb")
		}
		return opaque(0)
	}
	in.functions[name] = nil
	defer func() { in.functions[name] = body }()
	in.setParameters(c.args)
	return in.statement(body, c.stdin)
}

func (in *inspection) setParameters(args []value) {
	in.variables["@"], in.variables["*"] = join(args, "\n"), join(args, " ")
	for i, arg := range args {
		in.variables[strconv.Itoa(i+1)] = arg
	}
}

func (in *inspection) setOptions(c call) value {
	in.medium("can change the shell's state for later commands")
	if len(c.args) > 0 && !isFlag(c.args[0].text) || len(c.args) > 1 && c.args[0].text == "--" {
		in.setParameters(afterDashes(c.args))
	}
	if len(c.args) == 0 {
		return in.environment(c)
	}
	return value{}
}

func skipAssignments(words []value) []value {
	for len(words) > 0 && strings.Contains(words[0].text, "=") {
		words = words[1:]
	}
	return words
}
