package tools

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// shape is all the schemas that may describe one value.
type shape []*jsonschema.Schema

func (s shape) names(kind string) bool {
	return slices.ContainsFunc(s, func(schema *jsonschema.Schema) bool {
		return schema.Type == kind || slices.Contains(schema.Types, kind) ||
			slices.ContainsFunc(schema.Enum, func(choice any) bool { return kindOf(choice) == kind })
	})
}

// allows reports whether value is of a type that the shape takes.
func (s shape) allows(value any) bool {
	kind := kindOf(value)
	if s.names(kind) || kind == "number" && s.names("integer") {
		return true
	}
	return !slices.ContainsFunc(s, func(schema *jsonschema.Schema) bool {
		return schema.Type != "" || schema.Types != nil || schema.Enum != nil
	})
}

// omits reports whether value is how a model leaves out a property of this shape.
func (s shape) omits(value any) bool { return (value == nil || value == "") && !s.allows(value) }

// parts picks a part of each schema, such as its items.
func (s shape) parts(part func(*jsonschema.Schema) *jsonschema.Schema) []*jsonschema.Schema {
	var parts []*jsonschema.Schema
	for _, schema := range s {
		if found := part(schema); found != nil {
			parts = append(parts, found)
		}
	}
	return parts
}

func (s shape) property(name string) []*jsonschema.Schema {
	return s.parts(func(schema *jsonschema.Schema) *jsonschema.Schema { return schema.Properties[name] })
}

// spelling returns the entry of an enum that differs from text in letter case or surrounding space at most.
func (s shape) spelling(text string) string {
	spelt := text
	for _, schema := range s {
		for _, choice := range schema.Enum {
			if choice, ok := choice.(string); ok && strings.EqualFold(choice, strings.TrimSpace(text)) {
				if spelt = choice; choice == text {
					return text
				}
			}
		}
	}
	return spelt
}

func kindOf(value any) string {
	switch value.(type) {
	case string:
		return "string"
	case json.Number, float64:
		return "number"
	case bool:
		return "boolean"
	case []any:
		return "array"
	case map[string]any:
		return "object"
	}
	return "null"
}

// coerce gives value the type that its shape asks for, where the meaning is plain. The rest is left to validation.
func (p *parsedSchema) coerce(value any, s shape) any {
	if !s.allows(value) {
		if converted, ok := convert(value); ok && s.allows(converted) {
			value = converted
		}
	}
	switch value := value.(type) {
	case string:
		return s.spelling(value)
	case json.Number:
		if s.names("integer") {
			return wholeNumber(value)
		}
	case []any:
		items := p.shape(s.parts(func(schema *jsonschema.Schema) *jsonschema.Schema { return schema.Items })...)
		for i, item := range value {
			value[i] = p.coerce(item, items)
		}
	case map[string]any:
		for name, member := range value {
			property := p.shape(s.property(name)...)
			if value[name] = p.coerce(member, property); property.omits(member) {
				delete(value, name)
			}
		}
	}
	return value
}

// convert reads a string as the JSON that it holds, and writes a number or a boolean as a string.
func convert(value any) (any, bool) {
	switch value := value.(type) {
	case string:
		if word := strings.TrimSpace(value); strings.EqualFold(word, "true") || strings.EqualFold(word, "false") {
			return strings.EqualFold(word, "true"), true
		}
		return decodeValue(value)
	case json.Number, bool:
		return fmt.Sprint(value), true
	}
	return nil, false
}

// wholeNumber writes 5.0 as 5, which alone decodes into an int.
func wholeNumber(number json.Number) json.Number {
	if f, err := number.Float64(); err == nil && f == math.Trunc(f) && math.Abs(f) < 1<<53 {
		return json.Number(strconv.FormatInt(int64(f), 10))
	}
	return number
}
