package security

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

var (
	stringLiteral = regexp.MustCompile("\"[^\"]*\"|'[^']*'|`[^`]*`")

	spawners  = []string{"system", "subprocess", "popen", "Popen", "exec", "spawn", "`"}
	removers  = []string{"rmtree", "rmSync", "rmdirSync", "rm_rf", "os.remove", "unlink"}
	openers   = []string{"open(", "read", "Path("}
	uploaders = []string{".post(", ".put(", "data=", "POST", ".connect(("}
)

// code looks through a program in another language for what plainly runs commands, deletes, reads credentials
// or uploads. It goes by the names on each line and the strings beside them, and proves nothing.
func (in *inspection) code(code value) {
	in.runsCode(code)
	for line := range strings.Lines(code.text) {
		mentions := func(names []string) bool {
			for _, name := range names {
				if strings.Contains(line, name) {
					return true
				}
			}
			return false
		}
		spawns, removes, opens, uploads := mentions(spawners), mentions(removers), mentions(openers), mentions(uploaders)
		if !spawns && !removes && !opens && !uploads {
			continue
		}
		var literals []value
		for _, quoted := range stringLiteral.FindAllString(line, -1) {
			text := quoted[1 : len(quoted)-1]
			if text == "child_process" || text == "node:child_process" || text == "fs" || text == "" {
				continue
			}
			literals = append(literals, value{text: text})
			if removes {
				in.deletes(text)
			}
			if opens {
				in.prints(text)
			}
			if strings.Contains(text, "://") && !isLocal(text) && (uploads || strings.Contains(line, "exec(")) {
				in.high("sends data to, or runs code from, " + hostOf(text))
			}
		}
		if spawns && len(literals) > 0 {
			in.script(join(literals, " "), value{})
		}
	}
}

// inlineFlags are the options that take a program's text, where they are not -e.
var inlineFlags = map[string]string{"python": "-c", "php": "-r", "node": "-e -p --eval --print"}

func (in *inspection) interpreter(c call) value {
	in.medium("runs " + c.name)
	inline := cmp.Or(inlineFlags[c.name], "-e -E")
	if i := slices.IndexFunc(c.args, func(arg value) bool { return arg.text == "-m" }); i >= 0 && c.name == "python" {
		return in.runTail(c, c.args[i+1:])
	}
	found, operands := leadingOptions(c.args, inline+" -W -X -M -I")
	switch code := join(found.values(inline), "\n"); {
	case code.text != "":
		if c.stdin.is(downloaded|decoded) && evaluatesInput.MatchString(code.text) {
			in.runsCode(c.stdin)
		}
		in.code(code)
	case len(operands) == 0 || isStdin(operands[0].text):
		in.code(c.stdin)
	default:
		in.code(in.files[in.resolve(operands[0].text)])
	}
	return c.output(0)
}

var evaluatesInput = regexp.MustCompile(`\b(exec|eval)\b`)
