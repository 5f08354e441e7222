package security

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

func (in *inspection) changeDir(c call) value {
	_, operands := splitOptions(c.args, "")
	switch {
	case len(operands) == 0:
		in.dir = home
	case operands[0].text == "-":
		in.dir = in.Workspace
	default:
		in.dir = in.resolve(operands[0].text)
	}
	return value{}
}

func (in *inspection) remove(c call) value {
	in.medium("deletes files")
	_, operands := splitOptions(c.args, "-s --size -n")
	for _, operand := range operands {
		in.deletes(operand.text)
	}
	return value{}
}

func (in *inspection) changeFiles(c call) value {
	in.medium("changes files")
	found, files := splitOptions(c.args, "-t --target-directory -m --mode -o -g")
	switch c.name {
	case "cp", "mv", "ln", "install":
		in.copyFiles(c.name, append(files, found.values("-t --target-directory")...))
		return value{}
	case "chmod", "chown", "chgrp":
		files = files[min(1, len(files)):]
	}
	for _, file := range files {
		if target, ok := strings.CutPrefix(file.text, "of="); c.name != "dd" || ok {
			in.store(target, c.stdin)
		}
		if hasFlag(c.args, "-R --recursive") && covers(in.resolve(file.text), "/usr") {
			in.high("changes all of " + file.text)
		}
	}
	return c.stdin
}

func (in *inspection) copyFiles(program string, files []value) {
	if len(files) < 2 {
		return
	}
	target := files[len(files)-1].text
	for _, source := range files[:len(files)-1] {
		file := in.resolve(source.text)
		if isAnyOf("/bin/*|/usr/*bin/*", file) { // a program under another name
			in.store(target, value{text: file + ` "$@"`})
		} else {
			in.store(target, in.content(source.text))
		}
		if !isAnyOf(secretFiles, path.Base(target)) && isAnyOf(".env|.env.*", path.Base(file)) {
			in.prints(source.text)
		}
		switch {
		case source.text == "/dev/null":
			in.deletes(target)
		case program == "mv" && (!within(in.resolve(target), in.Workspace) || !within(file, in.Workspace) || in.isGitData(file)):
			in.deletes(source.text)
		}
	}
}

func (in *inspection) archive(c call) value {
	in.medium("runs " + c.name)
	found, files := splitOptions(c.args, "-C --directory -f --file --exclude -x --to-command")
	for _, file := range files {
		in.prints(file.text)
		in.searches(file.text)
		if found.has("--remove-files") {
			in.deletes(file.text)
		}
	}
	in.script(join(found.values("--to-command"), "\n"), value{})
	return c.output(fileData)
}

const (
	findFilters = "-path -ipath -regex -iregex -wholename -empty -newer -mtime -mmin -size -user -perm -lname -xtype"
	findWriters = "-fprint -fprint0 -fprintf -fls"
)

func (in *inspection) find(c call) value {
	if mayHideFlags(c.args) {
		in.medium("gives find arguments that are only known at run time")
	}
	matched := foundBy(c.args)
	outputs := []value{join(matched, "\n")}
	for i, arg := range c.args {
		rest := c.args[i+1:]
		switch {
		case arg.text == "-delete":
			for _, file := range matched {
				in.deletes(file.text)
			}
		case listed(findWriters, arg.text):
			in.medium("writes a file")
		case listed("-exec -execdir -ok -okdir", arg.text):
			end := slices.IndexFunc(rest, func(word value) bool { return word.text == ";" })
			if end < 0 {
				end = len(rest)
			}
			for _, file := range matched {
				outputs = append(outputs, in.run(in.substitute(rest[:end], "{}", file), value{}))
			}
		}
	}
	return join(outputs, "\n")
}

// foundBy returns a glob for each root and name that find is given.
func foundBy(args []value) []value {
	for len(args) > 0 && listed("-H -L -P", args[0].text) {
		args = args[1:]
	}
	var roots, names []string
	for ; len(args) > 0 && !isFlag(args[0].text) && !listed("( !", args[0].text); args = args[1:] {
		roots = append(roots, args[0].text)
	}
	unnamed := "*"
	for i, arg := range args {
		excluded := (i > 0 && listed("! -not", args[i-1].text)) || (i+2 < len(args) && args[i+2].text == "-prune")
		switch {
		case excluded:
		case listed("-name -iname", arg.text) && i+1 < len(args):
			names = append(names, args[i+1].text)
		case listed(findFilters, arg.text):
			unnamed = hole
		}
	}
	if len(roots) == 0 {
		roots = []string{"."}
	}
	if len(names) == 0 {
		names = []string{unnamed}
	}
	const most = 16
	var globs []value
	for _, root := range roots[:min(len(roots), most)] {
		for _, name := range names[:min(len(names), most)] {
			globs = append(globs, value{cmp.Or(root, ".") + "/" + path.Base(name), computed})
		}
	}
	return globs
}
