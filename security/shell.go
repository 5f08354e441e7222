package security

import (
	"regexp"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/steadyhands/steadyhands/event"
)

// script inspects shell code, and returns what it prints.
func (in *inspection) script(code, stdin value) value {
	in.runsCode(code)
	if !in.spend(len(code.text) * maxWork / maxScript / 2) {
		return opaque(0)
	}
	granted := in.granted
	in.granted = 0
	defer func() { in.granted = granted }()
	// The shell itself would read a carriage return or a NUL differently from the parser.
	if strings.ContainsAny(code.text, "\r\x00") {
		in.unknown("has control characters")
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(code.text), "")
	if err != nil {
		in.unknown("is not valid shell: " + err.Error())
		in.fragments(code.text)
		return opaque(0)
	}
	return in.statements(file.Stmts, stdin)
}

func (in *inspection) runsCode(code value) {
	switch {
	case code.is(downloaded):
		in.high("runs code straight from the network")
	case code.is(decoded):
		in.high("runs code that is hidden by an encoding")
	case code.is(computed):
		in.unknown("runs code that is only known at run time")
	}
}

var (
	separators = regexp.MustCompile("[\n;|&()`]|\\b(?:if|then|else|elif|while|until|do)\\s|[{!]\\s")
	unquote    = strings.NewReplacer(`"`, "", `'`, "", `\`, "", "$HOME", home, " ~", " "+home, "$", hole)
)

// fragments rates text that does not parse, since a shell runs all that comes before a syntax error.
func (in *inspection) fragments(text string) {
	var flow value
	for _, fragment := range separators.Split(unquote.Replace(text), -1) {
		if words := (value{text: fragment}).fields(); len(words) > 0 {
			flow = in.run(skipAssignments(words), flow)
		}
	}
}

func (in *inspection) statements(statements []*syntax.Stmt, stdin value) value {
	outputs := make([]value, len(statements))
	for i, statement := range statements {
		outputs[i] = in.statement(statement, stdin)
	}
	return join(outputs, "")
}

func (in *inspection) subshell(statements []*syntax.Stmt, stdin value) value {
	defer func(dir string) { in.dir = dir }(in.dir)
	return in.statements(statements, stdin)
}

func (in *inspection) statement(statement *syntax.Stmt, stdin value) value {
	in.depth++
	defer func() { in.depth-- }()
	if !in.spend(1) {
		return opaque(0)
	}
	if statement.Background || statement.Coprocess {
		in.raise(event.RiskMedium, "starts a job")
		in.rating.ReadOnly = false
	}
	var targets []*syntax.Redirect
	for _, redirect := range statement.Redirs {
		if input, ok := in.input(redirect, stdin); ok {
			stdin = input
		} else {
			targets = append(targets, redirect)
		}
	}
	output := in.command(statement.Cmd, stdin)
	for _, redirect := range targets {
		in.output(redirect, output, statement.Cmd == nil)
	}
	in.spend(len(output.text) / 256)
	return output
}

// input returns what a redirection feeds to its command, if it is of that kind.
func (in *inspection) input(redirect *syntax.Redirect, stdin value) (value, bool) {
	if redirect.N != nil && strings.HasPrefix(redirect.N.Value, "{") {
		in.medium("sets the variable " + redirect.N.Value)
	}
	switch redirect.Op {
	case syntax.Hdoc, syntax.DashHdoc:
		return in.single(redirect.Hdoc, stdin, expand.Document), true
	case syntax.WordHdoc:
		return in.single(redirect.Word, stdin, expand.Literal), true
	case syntax.RdrIn:
		file := join(in.words([]*syntax.Word{redirect.Word}, stdin), " ")
		in.prints(file.text)
		if in.isSocket(file.text) || file.is(computed) {
			in.medium("reads from what may be a network connection")
		}
		return in.content(file.text), true
	}
	return value{}, false
}

func (in *inspection) output(redirect *syntax.Redirect, output value, bare bool) {
	target := join(in.words([]*syntax.Word{redirect.Word}, output), " ")
	if target.is(computed) {
		in.medium("writes to a file that is named at run time")
	}
	_, err := strconv.Atoi(target.text)
	if (redirect.Op == syntax.DplOut || redirect.Op == syntax.DplIn) && (err == nil || target.text == "-") {
		return
	}
	if bare && redirect.Op == syntax.RdrOut {
		in.deletes(target.text)
	}
	in.store(target.text, output)
}

func (in *inspection) command(command syntax.Command, stdin value) value {
	switch c := command.(type) {
	case nil:
		return stdin // $(<file)
	case *syntax.CallExpr:
		words := in.words(c.Args, stdin)
		for _, assign := range c.Assigns {
			in.assign(assign, stdin, len(words) > 0)
		}
		return in.run(words, stdin)
	case *syntax.BinaryCmd:
		if c.Op == syntax.Pipe || c.Op == syntax.PipeAll {
			return in.statement(c.Y, in.statement(c.X, stdin))
		}
		return in.statements([]*syntax.Stmt{c.X, c.Y}, stdin)
	case *syntax.Subshell:
		return in.subshell(c.Stmts, stdin)
	case *syntax.ForClause:
		if loop, ok := c.Loop.(*syntax.WordIter); ok {
			return in.loop(loop, c.Do, stdin)
		}
	case *syntax.Block, *syntax.IfClause, *syntax.WhileClause, *syntax.CaseClause, *syntax.TimeClause:
		return in.children(c, stdin)
	case *syntax.FuncDecl:
		if c.Name != nil {
			defer func() { in.functions[c.Name.Value] = c.Body }()
		}
	}
	in.medium("can change the shell's state for later commands")
	return in.children(command, stdin)
}

// children inspects every branch of a compound command.
func (in *inspection) children(parent syntax.Node, stdin value) value {
	var outputs []value
	syntax.Walk(parent, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Stmt:
			outputs = append(outputs, in.statement(node, stdin))
		case *syntax.Assign:
			in.assign(node, stdin, false)
		case *syntax.Word:
			in.prepare(node, stdin)
		default:
			return true
		}
		return false
	})
	return join(outputs, "")
}

func (in *inspection) loop(loop *syntax.WordIter, body []*syntax.Stmt, stdin value) value {
	const unrolled = 32
	name := loop.Name.Value
	if name != strings.ToLower(name) || strings.Contains(name, "_") { // PATH, http_proxy
		in.medium("sets the variable " + name)
	}
	items := in.words(loop.Items, stdin)
	if len(items) == 0 || len(items) > unrolled {
		items = []value{opaque(join(items, "").from)}
	}
	outputs := make([]value, len(items))
	for i, item := range items {
		in.variables[name] = item
		outputs[i] = in.statements(body, stdin)
	}
	return join(outputs, "")
}
