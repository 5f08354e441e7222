package security

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

// call is one simple command.
type call struct {
	name  string
	args  []value
	stdin value
}

// output is what a program prints when all that is known of it is what went in.
func (c call) output(from origin) value {
	for _, arg := range c.args {
		from |= arg.from &^ globbed
	}
	return opaque(from | c.stdin.from)
}

type handler func(*inspection, call) value

// handlers holds the programs that take more than a table's row to judge. It is filled late because they
// run commands in turn.
var handlers = map[string]handler{}

func init() {
	for names, handle := range map[string]handler{
		"sh bash zsh dash ksh ash fish su runuser script": (*inspection).shell,
		"eval watch trap alias parallel":                  (*inspection).evaluate,
		"source .":                                        (*inspection).source,
		"python node nodejs ruby perl php deno lua":       (*inspection).interpreter,
		"xargs":                                 (*inspection).xargs,
		"find":                                  (*inspection).find,
		"git":                                   (*inspection).git,
		"curl wget http https xh":               (*inspection).fetch,
		"ssh scp sftp rsync":                    (*inspection).remoteCopy,
		"nc ncat netcat socat telnet ftp lftp":  (*inspection).connect,
		"rm rmdir unlink shred truncate rimraf": (*inspection).remove,
		"cp mv ln install tee touch mkdir chmod chown chgrp dd": (*inspection).changeFiles,
		"tar zip 7z":                     (*inspection).archive,
		"sed":                            (*inspection).sed,
		"awk gawk mawk":                  (*inspection).awk,
		"echo printf":                    (*inspection).echo,
		"cd pushd":                       (*inspection).changeDir,
		"set":                            (*inspection).setOptions,
		"less more bat vi vim view nano": (*inspection).viewer,
		"dig nslookup host ping":         (*inspection).lookUp,
		"read":                           (*inspection).read,
		"printenv":                       (*inspection).environment,
		"psql mysql mariadb mongosh mongo redis-cli": (*inspection).database,
	} {
		for name := range strings.FieldsSeq(names) {
			handlers[name] = handle
		}
	}
}

// run inspects one simple command, and returns what it prints.
func (in *inspection) run(words []value, stdin value) value { return in.runGranted(words, stdin, 0) }

// runGranted runs a command of which an allow rule that matched its wrapper has named so many words.
func (in *inspection) runGranted(words []value, stdin value, granted int) value {
	outer := in.granted
	in.granted = max(granted, in.allow.reach(words))
	in.ruleMatched = in.ruleMatched || in.granted > 0
	in.depth++
	defer func() { in.granted = outer; in.depth-- }()
	if len(words) == 0 || !in.spend(len(words)) {
		return value{}
	}
	first := words[0]
	c := call{programName(first.text), words[1:], stdin}
	in.checkDenied(c.name, c.args)
	if first.is(computed | globbed) {
		in.runsCode(value{first.text, first.from | computed})
		if first.text == "" || strings.Contains(first.text, " ") { // an array, perhaps
			return in.run(append(first.fields(), c.args...), stdin)
		}
		if first.is(globbed) || strings.Contains(c.name, hole) {
			return in.guess(c)
		}
	}
	if alias, ok := in.aliases[first.text]; ok {
		delete(in.aliases, first.text) // an alias does not expand within itself
		defer func() { in.aliases[first.text] = alias }()
		return in.run(append(alias.fields(), c.args...), stdin)
	}
	if body, ok := in.functions[first.text]; ok {
		return in.function(first.text, body, c)
	}
	if !isSystemProgram(first.text) {
		in.runFile(first, c)
	}
	return in.program(c)
}

// isSystemProgram reports whether a command's first word means the program that the tables know by that name.
func isSystemProgram(word string) bool {
	folder, file := path.Split(word)
	return listed("/bin/ /usr/bin/", cmp.Or(folder, "/bin/")) && file == strings.ToLower(file) && !strings.Contains(file, "@")
}

func (in *inspection) program(c call) value {
	in.checkCredentials(c)
	in.checkHazards(c)
	if len(c.args) == 1 && !c.args[0].is(computed) && versionQueries[c.name+","+c.args[0].text] {
		return c.output(0)
	}
	if w, ok := wrappers[c.name]; ok {
		return in.unwrap(w, c)
	}
	if handle, ok := handlers[c.name]; ok {
		return handle(in, c)
	}
	if unsafe, ok := readers[c.name]; ok {
		return in.reader(c, unsafe)
	}
	in.launched(c)
	if developmentTools[c.name] {
		in.medium("runs " + c.name)
	} else {
		in.unknown("runs " + c.name + ", which is not a known program")
	}
	return c.output(0)
}

// guess rates a command whose name is computed by what its arguments would mean to the likeliest programs.
func (in *inspection) guess(c call) value {
	suspects := []string{"git", "npm", "docker", "cargo"}
	if hasFlag(c.args, "-rf -fr -Rf --recursive") {
		suspects = append(suspects, "rm")
	}
	if slices.ContainsFunc(c.args, func(arg value) bool { return strings.Contains(arg.text, "://") }) {
		suspects = append(suspects, "curl")
	}
	if hasFlag(c.args, "-c") || (len(c.args) == 0 && c.stdin.is(downloaded|decoded)) {
		suspects = append(suspects, "sh")
	}
	in.run(c.args, c.stdin) // it may be a wrapper, as $SUDO is
	var from origin
	for _, c.name = range suspects {
		if c.name == "git" && matches([]string{"clean"}, c.args) && len(c.args) == 1 {
			continue // $MAKE clean
		}
		in.checkDenied(c.name, c.args)
		from |= in.program(c).from
	}
	return opaque(from)
}

// runFile inspects a script by what the same action has put into it.
func (in *inspection) runFile(file value, c call) {
	content, known := in.files[in.resolve(file.text)]
	if !known {
		in.unknown("runs " + file.text + ", whose content is not checked")
		return
	}
	in.medium("runs " + file.text)
	in.setParameters(c.args)
	in.script(content, c.stdin)
}

// programName is the name under which the tables know a program. Some file systems ignore letter case.
func programName(text string) string {
	name, _, _ := strings.Cut(strings.ToLower(path.Base(text)), "@") // npx takes NAME@VERSION
	if stem := strings.TrimRight(name, "0123456789."); stem == "python" || stem == "pip" {
		return stem
	}
	return name
}
