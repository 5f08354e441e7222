package agents

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// document is a Markdown file with what we read of its front matter. Other keys, such as those with which other
// programs set hooks, servers or permissions, have no effect.
type document struct {
	Name        string      `yaml:"name"`
	Description string      `yaml:"description"`
	Model       string      `yaml:"model"`
	Triggers    words       `yaml:"triggers"`
	Paths       words       `yaml:"paths"`
	Tools       words       `yaml:"tools"`
	Disallowed  words       `yaml:"disallowedtools"`
	Inputs      []yaml.Node `yaml:"inputs"`
	Body        string      `yaml:"-"`
}

// words is a YAML list, or text with commas between the items. It is nil only where the key is absent or has no value.
type words []string

// listItem keeps together the commas in "Bash(a, b)" and in "*.{c,h}".
var listItem = regexp.MustCompile(`(?:\([^)]*\)|\{[^}]*\}|[^,])+`)

func (w *words) UnmarshalYAML(node *yaml.Node) error {
	items := listItem.FindAllString(node.Value, -1)
	if node.Kind != yaml.ScalarNode && node.Decode(&items) != nil {
		return fmt.Errorf("line %d: expected a list of words, such as [one, two]", node.Line)
	}
	*w = words{}
	for _, item := range items {
		if item = strings.TrimSpace(item); item != "" {
			*w = append(*w, item)
		}
	}
	return nil
}

var (
	openingFence = regexp.MustCompile(`\A\s*---[ \t]*\n`)
	closingFence = regexp.MustCompile(`(?m)^---[ \t]*$`)
	controlRune  = regexp.MustCompile(`[^\P{Cc}\t\n]`)
	topLevelKey  = regexp.MustCompile(`(?m)^[\w-]+:`)
	// People write a description as prose, colons and all, which YAML refuses unless it is quoted.
	proseValue = regexp.MustCompile(`^(description|argument-hint):\s+([^"'|>\s].*?)\s*$`)
	validName  = regexp.MustCompile(`^[\p{L}\p{N}][\p{L}\p{N} _.:-]*$`)
)

// readDocument reads a skill or an agent. Without a name of its own it has that of its file, or of a SKILL.md's folder.
func readDocument(from folder, name string) (document, error) {
	text, err := from.read(name)
	if err != nil {
		return document{}, err
	}
	doc, err := parseDocument(strings.ReplaceAll(text, "\r", "\n"))
	if doc.Name = strings.TrimSpace(doc.Name); doc.Name == "" {
		doc.Name = strings.TrimSuffix(path.Base(name), path.Ext(name))
		if isSkillFile(name) {
			doc.Name = path.Base(path.Dir(name))
		}
	} else if err == nil && (!validName.MatchString(doc.Name) || utf8.RuneCountInString(doc.Name) > 64) {
		err = fmt.Errorf("the name %q must be at most 64 letters, digits, spaces, dots and dashes", doc.Name)
	}
	return doc, from.blame(name, err)
}

func parseDocument(text string) (document, error) {
	opening := openingFence.FindString(text)
	if opening == "" {
		return document{Body: strings.TrimSpace(text)}, nil
	}
	line, rest := strings.Count(opening, "\n"), text[len(opening):]
	closing := closingFence.FindStringIndex(rest)
	if closing == nil {
		return document{}, fmt.Errorf("line %d: the front matter that starts here needs a closing line of ---", line)
	}
	// YAML refuses these too, but does not say where they are.
	if at := controlRune.FindStringIndex(rest[:closing[0]]); at != nil {
		return document{}, fmt.Errorf("line %d: the front matter holds a control character, such as a colour code; remove it",
			line+1+strings.Count(rest[:at[0]], "\n"))
	}
	doc := document{Body: strings.TrimSpace(rest[closing[1]:])}
	// The blank lines make YAML's line numbers those of the file.
	err := yaml.Unmarshal([]byte(strings.Repeat("\n", line)+strictYAML(rest[:closing[0]])), &doc)
	var wrongType *yaml.TypeError
	switch {
	case errors.As(err, &wrongType):
		return doc, errors.New(strings.Join(wrongType.Errors, "; "))
	case err != nil:
		return doc, errors.New(strings.TrimPrefix(err.Error(), "yaml: "))
	}
	return doc, nil
}

// strictYAML puts keys in lower case, makes pasted spaces plain, and quotes prose that has a line to itself. No line moves.
func strictYAML(front string) string {
	front = strings.ReplaceAll(front, "\u00a0", " ")
	lines := strings.Split(topLevelKey.ReplaceAllStringFunc(front, strings.ToLower), "\n")
	for i, line := range lines[:len(lines)-1] {
		if prose := proseValue.FindStringSubmatch(line); prose != nil && !strings.HasPrefix(lines[i+1], " ") {
			lines[i] = prose[1] + ": " + strconv.Quote(prose[2])
		}
	}
	return strings.Join(lines, "\n")
}
