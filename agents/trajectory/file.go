package trajectory

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

// piece is a JSON value and the line of the file on which it starts.
type piece struct {
	data json.RawMessage
	line int
}

func (p piece) lineAt(offset int) int {
	return p.line + bytes.Count(p.data[:min(max(offset, 0), len(p.data))], []byte("\n"))
}

func (p piece) isList() bool { return bytes.HasPrefix(p.data, []byte("[")) }

// decode is json.Unmarshal with errors that name the line.
func (p piece) decode(into any) error {
	err := json.Unmarshal(p.data, into)
	var syntax *json.SyntaxError
	var wrongType *json.UnmarshalTypeError
	switch {
	case errors.As(err, &syntax):
		return fmt.Errorf("line %d: not valid JSON: %w; mend that line, or export the trajectory again", p.lineAt(int(syntax.Offset)-1), err)
	case errors.As(err, &wrongType) && wrongType.Field != "":
		return fmt.Errorf("line %d: %s cannot be a JSON %s", p.lineAt(int(wrongType.Offset)-1), wrongType.Field, wrongType.Value)
	case err != nil:
		return fmt.Errorf("line %d: expected a JSON object, such as an OpenHands event", p.line)
	}
	return nil
}

// values splits a file into the JSON values that follow one another in it.
func (p piece) values() ([]piece, error) {
	return p.split(json.NewDecoder(bytes.NewReader(p.data)), func() bool { return true })
}

// elements splits a list.
func (p piece) elements() ([]piece, error) {
	decoder := json.NewDecoder(bytes.NewReader(p.data))
	if _, err := decoder.Token(); err != nil {
		return nil, err
	}
	return p.split(decoder, decoder.More)
}

func (p piece) split(decoder *json.Decoder, more func() bool) ([]piece, error) {
	var pieces []piece
	for rest := p; more(); {
		var value json.RawMessage
		switch err := decoder.Decode(&value); {
		case errors.Is(err, io.EOF):
			return pieces, nil
		case err != nil:
			// Unlike the decoder, Unmarshal says where.
			rest.data = bytes.TrimRight(rest.data, " \n")
			return nil, rest.decode(&value)
		}
		end := int(decoder.InputOffset()) - (len(p.data) - len(rest.data))
		pieces = append(pieces, piece{rest.data[end-len(value) : end], rest.lineAt(end - len(value))})
		rest = piece{rest.data[end:], rest.lineAt(end)}
	}
	return pieces, nil
}

// run is one line of an evaluation's or the resolver's output.jsonl.
type run struct {
	InstanceID  json.RawMessage `json:"instance_id"`
	Instruction string          `json:"instruction"`
	History     json.RawMessage `json:"history"`
	piece
}

func (r run) instance() string { return strings.Trim(string(r.InstanceID), `"`) }

// findEvents returns the list of events in a file, and the instruction that came with it, if any.
func findEvents(text, wanted string) (events piece, instruction string, err error) {
	values, err := piece{[]byte(text), 1}.values()
	switch {
	case err != nil:
		return piece{}, "", err
	case len(values) == 0:
		return piece{}, "", errors.New("the file is empty")
	case values[0].isList() && len(values) > 1:
		return piece{}, "", fmt.Errorf("line %d: more text follows the list of events", values[1].line)
	case values[0].isList():
		return values[0], "", nil
	}
	r, err := chooseRun(values, wanted)
	if err != nil {
		return piece{}, "", err
	}
	return piece{r.History, r.lineAt(bytes.Index(r.data, r.History))}, r.Instruction, nil
}

const listedRuns = 10

// chooseRun finds a run by its instance id, or else by its line.
func chooseRun(values []piece, wanted string) (run, error) {
	var chosen *run
	var choices []string
	for _, value := range values {
		r := run{piece: value}
		if err := value.decode(&r); err != nil {
			return run{}, err
		}
		byID := wanted != "" && wanted == r.instance()
		if byID || wanted == strconv.Itoa(r.line) || wanted == "" && len(values) == 1 {
			chosen = &r
		}
		if byID {
			break
		}
		if r.History != nil && len(choices) < listedRuns {
			choices = append(choices, strings.TrimSuffix(fmt.Sprintf("%d (%s)", r.line, r.instance()), " ()"))
		}
	}
	switch {
	case chosen != nil && bytes.HasPrefix(chosen.History, []byte("[")):
		return *chosen, nil
	case chosen != nil:
		return run{}, fmt.Errorf("line %d: expected a list of events, or a run with a history", chosen.line)
	case choices == nil:
		return run{}, fmt.Errorf("line %d: expected a list of events, or a run with a history", values[0].line)
	case wanted == "":
		return run{}, fmt.Errorf("it holds %d runs: choose one by line or instance id, such as %s", len(values), strings.Join(choices, ", "))
	}
	return run{}, fmt.Errorf("it has no run %q: choose one by line or instance id, such as %s", wanted, strings.Join(choices, ", "))
}

// entry is a record and its line.
type entry struct {
	record
	line int
}

// readEntries reads a list of events, or of the pairs of action and observation that older evaluations wrote.
func readEntries(list piece, pairs bool) ([]entry, error) {
	elements, err := list.elements()
	if err != nil {
		return nil, err
	}
	var entries []entry
	for _, element := range elements {
		var read []entry
		if element.isList() && pairs {
			read, err = readEntries(element, false)
		} else {
			read = make([]entry, 1)
			read[0], err = readEntry(element)
		}
		if err != nil {
			return nil, err
		}
		entries = append(entries, read...)
	}
	return entries, nil
}

func readEntry(p piece) (entry, error) {
	e := entry{line: p.line}
	err := p.decode(&e.record)
	switch {
	case err != nil:
	case e.Action == "" && e.Observation == "":
		err = fmt.Errorf("line %d: the event has neither an action nor an observation", p.line)
	// The oldest layout has its details beside the kind.
	case e.Action != "" && e.Args == nil:
		err = p.decode(&e.Args)
	case e.Action == "" && e.Extras == nil:
		err = p.decode(&e.Extras)
	}
	return e, err
}
