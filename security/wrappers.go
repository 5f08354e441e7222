package security

import (
	"slices"
	"strings"
)

// wrapper is a program that runs the command that follows its own options.
type wrapper struct {
	valued   string // its options that take a value
	operands int    // its own operands, which come before the command
	// plain lists the options with which it adds nothing to what the command does. Without any, it always does.
	plain string
}

var wrappers = map[string]wrapper{
	"env":      {valued: "-u --unset -C --chdir -S --split-string -a", plain: "-u --unset -0"},
	"timeout":  {valued: "-s --signal -k --kill-after", operands: 1, plain: "-s --signal -k --kill-after --preserve-status --foreground"},
	"nice":     {valued: "-n --adjustment", plain: "-n --adjustment"},
	"stdbuf":   {valued: "-i -o -e", plain: "-i -o -e"},
	"command":  {plain: "-p"},
	"builtin":  {plain: "--"},
	"time":     {valued: "-o -f --output --format", plain: "-p -v"},
	"sudo":     {valued: "-u --user -g --group -C -D -h -p -R -T -U"},
	"doas":     {valued: "-u -C"},
	"exec":     {valued: "-a"},
	"ionice":   {valued: "-c -n"},
	"strace":   {valued: "-o -e -p -s"},
	"xvfb-run": {valued: "-s -n -e -f"},
	"sshpass":  {valued: "-p -f"},
	"npx":      {valued: "-p --package -c --call"},
	"uvx":      {valued: "--from --with --python -p"},
	"flock":    {valued: "-w -E --timeout -c", operands: 1},
	"chroot":   {operands: 1}, "taskset": {operands: 1}, "chrt": {operands: 1},
	"nohup": {}, "setsid": {}, "busybox": {}, "unbuffer": {}, "fakeroot": {}, "unshare": {}, "bunx": {},
	"caffeinate": {}, "cross-env": {},
}

func (in *inspection) unwrap(w wrapper, c call) value {
	found, rest := leadingOptions(c.args, w.valued)
	if c.name == "command" && found.has("-v -V") {
		return located(rest)
	}
	rest = rest[min(w.operands, len(rest)):]
	if w.operands > 0 {
		var more options
		more, rest = leadingOptions(rest, w.valued)
		found = append(found, more...)
	}
	own := c.args[:len(c.args)-len(rest)]
	if w.plain == "" || mayHideFlags(own) || slices.ContainsFunc(found, func(o option) bool { return !listed(w.plain, o.name) }) {
		in.medium("runs " + c.name)
	}
	if (c.name == "sudo" || c.name == "doas") && in.onHost() {
		in.high("runs as another user on the host")
	}
	rest = afterDashes(rest)
	if len(rest) > 0 && rest[0].text == "-" {
		rest = rest[1:]
		in.medium("runs " + c.name)
	}
	for ; len(rest) > 0 && strings.Contains(rest[0].text, "="); rest = rest[1:] {
		name, text, _ := strings.Cut(rest[0].text, "=")
		in.set(name, value{text, rest[0].from}, !rest[0].is(computed))
	}
	if code := found.values("-S --split-string -c --call"); len(code) > 0 && listed("env npx flock", c.name) {
		return in.script(join(append(code, rest...), " "), c.stdin)
	}
	if len(rest) == 0 && c.name == "env" {
		return in.environment(call{name: c.name})
	}
	if len(rest) == 0 && c.name == "sudo" && found.has("-s -i") {
		return in.script(c.stdin, value{})
	}
	return in.runTail(c, rest)
}

// runTail runs the command with which c's arguments end.
func (in *inspection) runTail(c call, tail []value) value {
	return in.runGranted(tail, c.stdin, in.granted-1-(len(c.args)-len(tail)))
}

// launchers maps a program to its subcommands that run another command.
var launchers = map[string]string{
	"uv": "run", "poetry": "run", "pipenv": "run", "pdm": "run", "pipx": "run", "hatch": "run", "conda": "run",
	"micromamba": "run", "bundle": "exec", "npm": "exec x", "pnpm": "exec dlx", "yarn": "exec dlx", "mise": "exec",
}

func (in *inspection) launched(c call) {
	if len(c.args) > 1 && listed(launchers[c.name], c.args[0].text) {
		_, rest := leadingOptions(c.args[1:], "-n --name -p --python --with --extra --group --package --project")
		in.runTail(c, afterDashes(rest))
	}
	if c.name == "tmux" || c.name == "screen" {
		for i, arg := range c.args {
			if strings.Contains(arg.text, " ") {
				in.script(arg, value{})
			} else if _, known := hazards[arg.text]; known {
				in.run(c.args[i:], value{})
			}
		}
	}
}

func (in *inspection) shell(c call) value {
	defer func(dir string) { in.dir = dir }(in.dir)
	in.medium("starts a shell") // which reads start-up files, and may not be the dialect that is parsed here
	found, operands := splitOptions(c.args, "-o -O --rcfile --init-file --command")
	if listed("su runuser script", c.name) {
		found, _ = splitOptions(c.args, "-c --command")
		return in.script(join(append(found.values("-c --command"), c.stdin), "\n"), value{})
	}
	for len(operands) > 1 && strings.HasPrefix(operands[0].text, "+") {
		operands = operands[1:]
	}
	switch {
	case found.has("-c") && len(operands) > 0:
		in.variables["0"] = operands[min(1, len(operands)-1)]
		code := slices.Index(c.args, operands[0])
		in.setParameters(c.args[min(code+2, len(c.args)):])
		return in.script(operands[0], c.stdin)
	case len(c.args) > 0 && c.args[0].text == "-n": // checks syntax only
	case len(operands) == 0 || found.has("-s") || isStdin(operands[0].text):
		return in.script(c.stdin, value{})
	default:
		in.runFile(operands[0], call{args: operands[1:], stdin: c.stdin})
	}
	return c.output(0)
}

func isStdin(file string) bool { return listed("- /dev/stdin /dev/fd/0 /proc/self/fd/0", file) }

func (in *inspection) source(c call) value {
	if len(c.args) > 0 && isStdin(c.args[0].text) {
		in.script(c.stdin, value{})
	} else if len(c.args) > 0 {
		in.runFile(c.args[0], call{args: c.args[1:], stdin: c.stdin})
	}
	in.medium("can change the shell's state for later commands")
	return c.output(0)
}

// evaluate handles the programs whose arguments are shell code.
func (in *inspection) evaluate(c call) value {
	in.medium("runs " + c.name)
	_, code := leadingOptions(c.args, "-n --interval -j --jobs")
	code = afterDashes(code)
	switch c.name {
	case "parallel":
		code = slices.DeleteFunc(slices.Clone(code), func(word value) bool { return listed("::: {}", word.text) })
	case "trap":
		code = code[:min(1, len(code))]
	case "alias":
		for _, definition := range code {
			name, text, _ := strings.Cut(definition.text, "=")
			in.aliases[name] = value{text, definition.from}
			in.script(value{text, definition.from}, value{})
		}
		return value{}
	}
	return in.script(join(code, " "), c.stdin)
}

func (in *inspection) xargs(c call) value {
	found, command := leadingOptions(c.args, "-I -n -P -d -L -s -a -E --max-args --max-procs --delimiter --arg-file")
	command = afterDashes(command)
	if mayHideFlags(c.args) || slices.ContainsFunc(found, func(o option) bool { return !listed("-I -n -P -d -L -0 -r -t", o.name) }) {
		in.medium("runs xargs")
	}
	if len(command) == 0 {
		return c.stdin
	}
	input := value{strings.TrimSpace(c.stdin.text), c.stdin.from | computed}
	if input.text == "" {
		input.text = hole
	}
	if marks := found.values("-I"); len(marks) > 0 && marks[0].text != "" {
		return in.run(in.substitute(command, marks[0].text, input), value{})
	}
	return in.run(slices.Concat(command, input.fields()), value{})
}

func (in *inspection) substitute(command []value, mark string, with value) []value {
	command = slices.Clone(command)
	for i, word := range command {
		if count := strings.Count(word.text, mark); count > 0 && in.spend(count*len(with.text)/256) {
			command[i] = value{strings.ReplaceAll(word.text, mark, with.text), word.from | with.from}
		}
	}
	return command
}
