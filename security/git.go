package security

import (
	"slices"
	"strings"
)

const (
	// gitPrograms are the settings whose value git runs, or that bring in such settings.
	gitPrograms = "alias.*|core.hookspath|core.fsmonitor|core.sshcommand|core.pager|core.editor|core.askpass|credential.*|" +
		"include*|filter.*|pager.*|*.textconv|*.command|*.cmd|*.driver|*.program|diff.external|sequence.editor"
	gitWritingFlags = "--output --ext-diff -O --open-files-in-pager --help"
)

var (
	gitReaders = setOf("status diff log show blame grep shortlog rev-parse rev-list ls-files ls-tree cat-file",
		"merge-base show-ref for-each-ref name-rev diff-tree check-ignore count-objects version")
	// gitListings are the forms in which the other subcommands only list.
	gitListings = setOf("branch branch,-a branch,-r branch,-v branch,-vv branch,-av branch,--all branch,--list",
		"branch,--show-current tag tag,-l tag,--list remote remote,-v stash,list worktree,list reflog describe",
		"describe,--tags config,--list config,-l config,user.name config,user.email")
	// gitQueries only list, whatever operands follow.
	gitQueries = setOf("branch,--list branch,--contains branch,--merged tag,-l tag,--list tag,--contains",
		"config,--get config,--get-all config,--get-regexp remote,get-url")
)

func (in *inspection) git(c call) value {
	global, args := leadingOptions(c.args, "-C -c --git-dir --work-tree --namespace --config-env")
	if slices.ContainsFunc(global, func(o option) bool { return !listed("-C --no-pager -P --version --no-optional-locks", o.name) }) {
		in.medium("changes git's settings for one command")
	}
	for _, setting := range global.values("-c") {
		in.gitSetting(setting, args)
	}
	if len(args) == 0 {
		return c.output(0)
	}
	subcommand, rest := args[0].text, args[1:]
	switch {
	case args[0].is(computed | globbed):
		in.unknown("runs a git subcommand that is only known at run time")
		if hasFlag(rest, "--force --force-with-lease --hard") {
			in.high("forces a git subcommand that is only known at run time")
		}
	case gitReaders[subcommand] && !hasFlag(rest, gitWritingFlags) && !mayHideFlags(c.args):
	case isGitListing(args) && !mayHideFlags(c.args):
	default:
		in.gitChange(subcommand, rest)
	}
	if subcommand == "rev-parse" && hasFlag(rest, "--show-toplevel") {
		return value{in.Workspace, computed}
	}
	if listed("diff show log archive bundle format-patch cat-file", subcommand) {
		for _, arg := range rest {
			if _, file, inCommit := strings.Cut(arg.text, ":"); inCommit && !isFlag(arg.text) {
				in.prints(file)
			}
		}
		return c.output(fileData)
	}
	return c.output(0)
}

func isGitListing(args []value) bool {
	if len(args) > 2 && gitQueries[join(args[:2], ",").text] {
		return !slices.ContainsFunc(args[2:], func(arg value) bool { return isFlag(arg.text) })
	}
	return gitListings[join(args, ",").text]
}

// gitSetting follows -c KEY=VALUE to the command that it makes git run.
func (in *inspection) gitSetting(setting value, args []value) {
	key, text, _ := strings.Cut(setting.text, "=")
	key = strings.ToLower(key)
	if !isAnyOf(gitPrograms, key) {
		return
	}
	code, isShell := strings.CutPrefix(text, "!")
	if strings.HasPrefix(key, "alias.") {
		if !isShell {
			code = "git " + code
		}
		code += " " + join(args[min(1, len(args)):], " ").text
	}
	in.script(value{code, setting.from}, value{})
}

func (in *inspection) gitChange(subcommand string, args []value) {
	in.medium("runs git " + subcommand)
	found, operands := splitOptions(args, "-x --exec -f --file -b -B -m --source")
	anyOperand := func(names string) bool {
		return slices.ContainsFunc(operands, func(operand value) bool { return isAnyOf(names, strings.ToLower(operand.text)) })
	}
	switch subcommand {
	case "clean":
		if len(args) == 0 || !hasFlag(args[:1], "-n --dry-run") || hasFlag(args, "-e --no-dry-run") {
			in.high("destroys work: git clean")
		}
	case "checkout", "restore":
		wholeTree := slices.ContainsFunc(operands, func(operand value) bool { return listed(". ./ :/ * ./*", operand.text) })
		if wholeTree && (!found.has("--staged -S") || found.has("--worktree -W")) {
			in.high("destroys work: git " + subcommand + " of the whole tree")
		}
	case "rm":
		if !hasFlag(args, "--cached") {
			in.remove(call{args: args})
		}
	case "config":
		if len(operands) > 1 && anyOperand(gitPrograms) && !anyOperand("get|unset") {
			in.high("makes git run a program from now on")
		}
	case "rebase":
		in.script(join(found.values("-x --exec"), "\n"), value{})
	case "submodule", "bisect":
		if len(args) > 1 && listed("foreach run", args[0].text) {
			_, command := leadingOptions(args[1:], "")
			in.script(join(command, " "), value{})
		}
	}
}
