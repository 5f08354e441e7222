package security

import (
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
)

var (
	// printers put the content of the files they are given into their output.
	printers = setOf("cat tac head tail nl cut paste join comm cmp diff fold fmt expand unexpand column rev od hexdump",
		"strings base64 base32 xxd sort uniq jq grep egrep fgrep rg")
	// blind programs never open the files that they are given.
	blind = setOf("echo printf ls stat test [ basename dirname realpath readlink du df which type find",
		"true false : pwd whoami id groups uname nproc uptime free seq sleep expr tr ps pgrep locale arch")
	// patternFirst programs take a pattern or a script as their first operand.
	patternFirst = setOf("grep egrep fgrep rg jq sed awk gawk mawk")

	// readers change nothing, unless given one of the flags that they map to.
	readers = withReaders(map[string]string{
		"sort": "-o --output --compress-program -T --temporary-directory", "rg": "--pre --hostname-bin -z --search-zip",
		"tree": "-o -R", "file": "-C --compile", "date": "-s --set", "test": "-v -R", "[": "-v -R", "base64": "-o --output",
		"uniq": "--", "xxd": "--", "hostname": "-F --file -b --boot",
		"wc": "", "md5sum": "", "sha1sum": "", "sha256sum": "", "sha512sum": "", "cksum": "",
	})
	// mostOperands limits the readers for which one more operand is something to change.
	mostOperands   = map[string]int{"uniq": 1, "xxd": 1, "hostname": 0, "date": 0}
	versionQueries = setOf("go,version python,--version python,-V node,--version node,-v java,-version gcc,--version",
		"ruby,--version make,--version")
	decoders = setOf("base64 base32 xxd rev")
)

func withReaders(flagged map[string]string) map[string]string {
	for _, set := range []map[string]bool{printers, blind} {
		for name := range set {
			flagged[name] += ""
		}
	}
	return flagged
}

func (in *inspection) reader(c call, unsafe string) value {
	if unsafe != "" && (hasFlag(c.args, unsafe) || mayHideFlags(c.args) || hasTarget(c)) {
		in.medium("runs " + c.name + " with arguments that can change something")
	}
	switch {
	case c.name == "pwd":
		return value{in.dir, computed}
	case c.name == "which":
		return located(c.args)
	case c.name == "ls" && !slices.ContainsFunc(c.args, func(arg value) bool { return !isFlag(arg.text) }):
		return value{"./*", computed}
	case !printers[c.name]:
		return c.output(0)
	}
	found, files := splitOptions(c.args, valuedForReaders[c.name])
	files = append(withoutPattern(c.name, found, files), found.values("-f --file")...)
	content := in.readAll(c, files)
	if c.name == "rg" || (patternFirst[c.name] && found.has("-r -R --recursive")) {
		for _, file := range files {
			in.searches(file.text)
		}
	}
	switch {
	case c.name == "cat":
		return content
	case decoders[c.name] && content.is(secret):
		in.high("encodes a secret, which hides it from masking")
	case decoders[c.name]:
		content.from |= decoded
	}
	return opaque(content.from)
}

const valuedForGrep = "-e --regexp -f --file -A -B -C -m --exclude --exclude-dir"

var valuedForReaders = map[string]string{
	"grep": valuedForGrep, "egrep": valuedForGrep, "fgrep": valuedForGrep, "rg": valuedForGrep + " -g --glob -t -T",
	"head": "-n -c", "tail": "-n -c", "cut": "-d -f -c",
}

func hasTarget(c call) bool {
	most, limited := mostOperands[c.name]
	for _, arg := range c.args {
		if arg.is(globbed) {
			most -= 2
		} else if !isFlag(arg.text) && (c.name != "date" || !strings.HasPrefix(arg.text, "+")) {
			most--
		}
	}
	return limited && most < 0
}

func withoutPattern(program string, found options, operands []value) []value {
	if patternFirst[program] && len(operands) > 0 && !found.has("-f --file --regexp --expression --files") && (program == "jq" || !found.has("-e")) {
		return operands[1:]
	}
	return operands
}

func (in *inspection) readAll(c call, files []value) value {
	contents := []value{c.stdin}
	for _, file := range files {
		in.prints(file.text)
		if content := in.content(file.text); file.text != "-" && in.spend(len(content.text)/256) {
			contents = append(contents, content)
		}
	}
	return join(contents, "")
}

func (in *inspection) viewer(c call) value {
	in.medium("runs " + c.name)
	return in.readAll(c, c.args)
}

// located is what which prints.
func located(programs []value) value {
	return value{"/usr/bin/" + join(programs, " ").text, computed}
}

var printfVerb = regexp.MustCompile(`%[^a-zA-Z%]*[hjlLtz]*[a-zA-Z%]`)

func (in *inspection) echo(c call) value {
	args := c.args
	for len(args) > 0 && listed("-n -e -E -ne -en --", args[0].text) {
		args = args[1:]
	}
	output := join(args, " ")
	if output.is(secret) && len(in.Secrets) == 0 {
		in.high("prints a secret that is not masked")
	}
	if c.name == "printf" && len(args) > 0 {
		format, rest := args[0], args[1:]
		sets := strings.HasPrefix(format.text, "-") || mayHideFlags(args[:1])
		output.text = printfVerb.ReplaceAllStringFunc(format.text, func(verb string) (text string) {
			sets = sets || strings.HasSuffix(verb, "n")
			if len(rest) > 0 {
				text, rest = rest[0].text, rest[1:]
			}
			return text
		}) + join(rest, "\n").text
		if sets {
			in.medium("can set a variable through printf")
		}
	}
	if text, _, err := expand.Format(&expand.Config{}, output.text, nil); err == nil {
		output.text = text
	}
	return value{output.text + "\n", output.from &^ globbed}
}

func (in *inspection) read(c call) value {
	in.medium("sets variables")
	for _, name := range c.args {
		in.variables[name.text] = value{strings.TrimSpace(c.stdin.text), c.stdin.from | computed}
	}
	return value{}
}

func (in *inspection) environment(c call) value {
	if len(c.args) == 0 && in.onHost() {
		in.medium("prints the host's environment, which may hold credentials")
	}
	if len(c.args) == 0 {
		return opaque(secret)
	}
	values := make([]value, len(c.args))
	for i, name := range c.args {
		values[i] = in.variable(name.text)
	}
	return in.echo(call{name: "echo", args: values})
}

// printingSed matches the scripts that only select and replace: no w, r or e among their commands or flags.
var printingSed = func() *regexp.Regexp {
	const (
		text    = `(?:[^/\\\[\n]|\\.|\[\^?[^/\\\[\]\n^][^/\\\[\]\n]*\])*`
		address = `(?:[0-9]+|\$|/` + text + `/)`
		command = `\s*(?:` + address + `(?:,(?:` + address + `|\+[0-9]+))?)?!?\s*(?:[pdq=]|s/` + text + `/` + text + `/[gpiI0-9]*)\s*`
	)
	return regexp.MustCompile(`^` + command + `(?:;` + command + `)*;?$`)
}()

var sedCommand = regexp.MustCompile(`(?m)(?:^|;)[0-9,$ ]*e (.+)`)

func (in *inspection) sed(c call) value {
	found, operands := splitOptions(c.args, "-e --expression -f --file")
	files := withoutPattern(c.name, found, operands)
	scripts := append(found.values("-e --expression"), operands[:len(operands)-len(files)]...)
	if hasFlag(c.args, "-i -I --in-place") {
		for _, file := range files {
			if file.text != "" && !printingSed.MatchString(file.text) { // BSD's -i takes a suffix, so all shifts by one
				in.writes(file.text)
			}
		}
		in.medium("edits files")
		return value{}
	}
	if mayHideFlags(c.args) || slices.ContainsFunc(found, func(o option) bool { return !listed("-n -e -E -r -z -s --quiet --expression", o.name) }) ||
		slices.ContainsFunc(scripts, func(script value) bool { return script.is(globbed) || !printingSed.MatchString(script.text) }) {
		in.medium("runs a sed script that may write")
		for _, match := range sedCommand.FindAllStringSubmatch(join(scripts, "\n").text, -1) {
			in.script(value{text: match[1]}, value{})
		}
	}
	return opaque(in.readAll(c, files).from)
}

var awkEffects = regexp.MustCompile(`(?s)system|getline|ENVIRON|ARGV|@|\\\n|print.*[>|]`)

func (in *inspection) awk(c call) value {
	found, operands := leadingOptions(c.args, "-F -v -f")
	if len(operands) == 0 || mayHideFlags(c.args) || isFlag(operands[0].text) || awkEffects.MatchString(operands[0].text) ||
		slices.ContainsFunc(found, func(o option) bool { return !listed("-F -v", o.name) }) ||
		slices.ContainsFunc(operands, func(file value) bool { return strings.HasPrefix(file.text, "/inet") }) {
		in.medium("runs an awk program that may write")
		in.code(value{text: join(operands, "\n").text})
	}
	return opaque(in.readAll(c, withoutPattern(c.name, found, operands)).from)
}
