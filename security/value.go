package security

import (
	"io"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

const (
	// hole stands in a value for text that is known only at run time.
	hole = "\uE000"
	// home stands for the home folder.
	home = "/~"
)

var forPeople = strings.NewReplacer(hole, "…", home, "~")

// origin says where a value's text comes from.
type origin uint8

const (
	computed   origin = 1 << iota // not all of it is known
	globbed                       // the shell replaces it with file names
	downloaded                    // from another machine
	decoded                       // from base64 and the like
	fileData                      // from a file's content
	secret                        // from the environment's secrets
)

// value is a word, a variable, a file or a stream, as far as it can be known beforehand.
type value struct {
	text string
	from origin
}

func (v value) is(o origin) bool { return v.from&o != 0 }

func opaque(from origin) value { return value{hole, from | computed} }

func join(values []value, separator string) value {
	var joined value
	texts := make([]string, len(values))
	for i, v := range values {
		texts[i] = v.text
		joined.from |= v.from
	}
	joined.text = strings.Join(texts, separator)
	return joined
}

func (v value) fields() []value {
	var fields []value
	for text := range strings.FieldsSeq(v.text) {
		fields = append(fields, value{text, v.from})
	}
	return fields
}

var secretName = regexp.MustCompile(`(^|_)(TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?|(API|ACCESS|SECRET|PRIVATE)_?KEY)$`)

func (in *inspection) variable(name string) value {
	if v, ok := in.variables[name]; ok {
		return v
	}
	switch {
	case name == "HOME":
		return value{text: home}
	case name == "PWD":
		return value{in.dir, computed} // an earlier command may have changed folder
	case name == "TMPDIR":
		return value{"/tmp", computed}
	case name == "IFS":
		return value{text: " \t\n"}
	case slices.Contains(in.Secrets, name) || secretName.MatchString(name):
		return opaque(secret)
	}
	return opaque(0)
}

// expansion is the environment in which the shell library expands one word. It notes what goes into the word.
type expansion struct {
	in      *inspection
	from    origin
	outputs map[*syntax.CmdSubst]value
	pipes   map[*syntax.ProcSubst]string
	// defaulted names the unknown variables for which the word gives a default, which is the best guess.
	defaulted []string
}

func (e *expansion) Get(name string) expand.Variable {
	v := e.in.variable(name)
	if !e.in.spend(len(v.text) / 256) {
		v = opaque(0)
	}
	if name != "PWD" && name != "IFS" { // the library asks for these whatever the word
		e.from |= v.from
	}
	if v.text == hole && slices.Contains(e.defaulted, name) {
		return expand.Variable{}
	}
	if name == "@" {
		return expand.Variable{Set: true, Kind: expand.Indexed, List: strings.Split(v.text, "\n")}
	}
	return expand.Variable{Set: true, Kind: expand.String, Str: v.text}
}

func (*expansion) Each(func(string, expand.Variable) bool) {}

// prepare inspects all that expanding the word could run or set, whichever branches the expansion takes.
func (in *inspection) prepare(word *syntax.Word, stdin value) (*expansion, *expand.Config) {
	e := &expansion{in: in, outputs: map[*syntax.CmdSubst]value{}, pipes: map[*syntax.ProcSubst]string{}}
	syntax.Walk(word, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.CmdSubst:
			e.outputs[node] = in.subshell(node.Stmts, stdin)
			e.from |= e.outputs[node].from | computed
			return false
		case *syntax.ProcSubst:
			e.pipes[node] = "/dev/fd/" + node.OpPos.String()
			in.files[e.pipes[node]] = in.subshell(node.Stmts, stdin)
			e.from |= in.files[e.pipes[node]].from | computed
			return false
		case *syntax.ParamExp:
			e.from |= computed
			if node.Param != nil && node.Exp != nil && node.Exp.Word != nil && (node.Exp.Op == syntax.DefaultUnset || node.Exp.Op == syntax.DefaultUnsetOrNull) {
				e.defaulted = append(e.defaulted, node.Param.Value)
			}
			if node.Excl || node.Index != nil || node.Slice != nil || (node.Exp != nil && evaluates(node.Exp.Op)) {
				in.medium("has an expansion that can set variables or run code")
			}
		case *syntax.ArithmExp, *syntax.ExtGlob:
			e.from |= computed
			in.medium("has an expansion that can set variables or run code")
		}
		return true
	})
	return e, &expand.Config{
		Env: e,
		CmdSubst: func(w io.Writer, node *syntax.CmdSubst) error {
			_, err := io.WriteString(w, e.outputs[node].text)
			return err
		},
		ProcSubst: func(node *syntax.ProcSubst) (string, error) { return e.pipes[node], nil },
	}
}

func evaluates(op syntax.ParExpOperator) bool {
	return op == syntax.AssignUnset || op == syntax.AssignUnsetOrNull || op == syntax.OtherParamOps
}

// words expands a command's words as the shell would, short of reading folders.
func (in *inspection) words(words []*syntax.Word, stdin value) []value {
	values := make([]value, 0, len(words))
	for _, word := range words {
		if text := word.Lit(); text != "" && !strings.ContainsAny(text, `\{~*?[`) {
			values = append(values, value{text: text})
			continue
		}
		e, config := in.prepare(word, stdin)
		for _, part := range word.Parts {
			if literal, ok := part.(*syntax.Lit); ok && strings.ContainsAny(literal.Value, "*?[") && literal.Value != "[" {
				e.from |= globbed
			} else if ok && literal.Value == "[" && len(word.Parts) > 1 {
				e.from |= globbed
			}
		}
		before := len(values)
		for text, err := range expand.FieldsSeq(config, word) {
			if err != nil || !in.spend(1+len(text)/256) {
				values = append(values, opaque(e.from))
				break
			}
			values = append(values, value{text, e.from})
		}
		if len(values) == before && e.from != 0 { // it might not be empty after all
			values = append(values, value{from: e.from})
		}
	}
	return values
}

// single expands a word that is not split into fields.
func (in *inspection) single(word *syntax.Word, stdin value, how func(*expand.Config, *syntax.Word) (string, error)) value {
	if word == nil {
		return value{}
	}
	e, config := in.prepare(word, stdin)
	text, err := how(config, word)
	if err != nil {
		return opaque(e.from)
	}
	return value{text, e.from}
}
