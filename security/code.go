package security

import (
	"regexp"
	"strings"
)

var (
	stringLiteral = regexp.MustCompile("\"[^\"]*\"|'[^']*'|`[^`]*`")

	spawners  = []string{"system", "subprocess", "popen", "Popen", "exec", "spawn"}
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
