package tools

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/sandbox/runner/clip"
)

// RiskArgument is the optional argument in which the model rates its own call.
const RiskArgument = "security_risk"

// RiskSchema describes RiskArgument.
func RiskSchema() *jsonschema.Schema {
	schema := choiceOf(event.RiskLow, event.RiskMedium, event.RiskHigh)
	schema.Description = "HIGH if this could destroy work, expose secrets or affect anything outside the workspace."
	return schema
}

func choiceOf[T ~string](values ...T) *jsonschema.Schema {
	schema := &jsonschema.Schema{Type: "string"}
	for _, value := range values {
		schema.Enum = append(schema.Enum, string(value))
	}
	return schema
}

// namedSchemas holds what the Go types of arguments cannot say themselves.
var namedSchemas = map[reflect.Type]*jsonschema.Schema{
	reflect.TypeFor[json.RawMessage]():            {Type: "object"},
	reflect.TypeFor[map[string]json.RawMessage](): {Type: "object"},
	reflect.TypeFor[editorCommand]():              editorCommands,
	reflect.TypeFor[lineRange]():                  lineRangeSchema,
	reflect.TypeFor[planCommand]():                planCommands,
	reflect.TypeFor[[]event.Task]():               planSchema,
	reflect.TypeFor[Seconds]():                    secondsSchema,
}

func schemaOf[A any](offerRisk bool) (json.RawMessage, error) {
	schema, err := jsonschema.For[A](&jsonschema.ForOptions{TypeSchemas: namedSchemas})
	if err != nil {
		return nil, err
	}
	dropNullTypes(schema)
	if schema.Type != "object" {
		return nil, errors.New("they must be a struct")
	}
	if schema.Properties == nil {
		schema.Properties = map[string]*jsonschema.Schema{}
	}
	if offerRisk && schema.Properties[RiskArgument] == nil {
		schema.Properties[RiskArgument] = RiskSchema()
		schema.PropertyOrder = append(schema.PropertyOrder, RiskArgument)
	}
	return json.Marshal(schema)
}

// dropNullTypes gives slices and pointers a single type, because some providers refuse a list of types.
func dropNullTypes(schema *jsonschema.Schema) {
	if schema == nil {
		return
	}
	if len(schema.Types) == 2 && schema.Types[0] == "null" {
		schema.Type, schema.Types = schema.Types[1], nil
	}
	dropNullTypes(schema.Items)
	dropNullTypes(schema.AdditionalProperties)
	for _, property := range schema.Properties {
		dropNullTypes(property)
	}
}

// parsedSchema is a schema made ready for use. Servers send some that cannot be read or compiled: then err says
// why, and root holds what there is to go by.
type parsedSchema struct {
	root      *jsonschema.Schema
	validator *jsonschema.Resolved
	err       error
}

var parsedSchemas, _ = lru.New[string, *parsedSchema](1024)

func parseSchema(text json.RawMessage) *parsedSchema {
	if parsed, ok := parsedSchemas.Get(string(text)); ok {
		return parsed
	}
	parsed := &parsedSchema{root: &jsonschema.Schema{}}
	if parsed.err = json.Unmarshal(text, parsed.root); parsed.err == nil {
		parsed.err = parsed.vet(parsed.root)
	}
	if parsed.err == nil {
		parsed.root.Schema = nearestDraft(parsed.root.Schema)
		parsed.validator, parsed.err = parsed.root.Resolve(nil)
	}
	parsedSchemas.Add(string(text), parsed)
	return parsed
}

// nearestDraft picks, of the two drafts that can be validated, the one closer to the one named.
func nearestDraft(uri string) string {
	if strings.Contains(uri, "draft-0") {
		return "http://json-schema.org/draft-07/schema#"
	}
	return ""
}

// target follows a $ref within the schema. It returns nil for one that it cannot follow.
func (p *parsedSchema) target(ref string) *jsonschema.Schema {
	steps := strings.Split(ref, "/")
	if steps[0] != "#" {
		return nil
	}
	at := p.root
	for steps = steps[1:]; len(steps) > 0 && at != nil; steps = steps[1:] {
		if steps[0] == "items" {
			at = at.Items
			continue
		}
		if len(steps) == 1 {
			return nil
		}
		groups := map[string]map[string]*jsonschema.Schema{"$defs": at.Defs, "definitions": at.Definitions, "properties": at.Properties}
		at, steps = groups[steps[0]][steps[1]], steps[1:]
	}
	return at
}

// alternatives lists the schemas that describe the same value as schema does.
func (p *parsedSchema) alternatives(schema *jsonschema.Schema) []*jsonschema.Schema {
	all := slices.Concat(schema.AnyOf, schema.OneOf, schema.AllOf)
	if schema.Ref != "" {
		all = append(all, p.target(schema.Ref))
	}
	return all
}

// shape lists schema and all that applies to the same value through $ref, anyOf, oneOf and allOf.
func (p *parsedSchema) shape(schemas ...*jsonschema.Schema) shape {
	var all shape
	for len(schemas) > 0 {
		next := schemas[0]
		if schemas = schemas[1:]; next != nil && !slices.Contains(all, next) {
			all = append(all, next)
			schemas = slices.Concat(schemas, p.alternatives(next))
		}
	}
	return all
}

// vet finds the faults that compiling lets through: a misspelt type, and a part that applies itself to its own
// value, so that validation would never end.
func (p *parsedSchema) vet(schema *jsonschema.Schema) error {
	if schema == nil {
		return nil
	}
	if !slices.Contains([]string{"", "object", "array", "string", "number", "integer", "boolean", "null"}, schema.Type) {
		return fmt.Errorf("%q is not a type", schema.Type)
	}
	if slices.Contains(p.shape(p.alternatives(schema)...), schema) {
		return errors.New("a $ref leads back to itself")
	}
	parts := slices.Concat(schema.AnyOf, schema.OneOf, schema.AllOf, []*jsonschema.Schema{schema.Items, schema.AdditionalProperties})
	for _, group := range []map[string]*jsonschema.Schema{schema.Properties, schema.Defs, schema.Definitions} {
		parts = slices.AppendSeq(parts, maps.Values(group))
	}
	for _, part := range parts {
		if err := p.vet(part); err != nil {
			return err
		}
	}
	return nil
}

// validate checks a JSON text against the schema, if that could be compiled.
func (p *parsedSchema) validate(text json.RawMessage) error {
	var value any
	if err := json.Unmarshal(text, &value); err != nil || p.validator == nil {
		return err
	}
	if err := p.validator.Validate(value); err != nil {
		return errors.New(clip.Text(strings.TrimPrefix(err.Error(), "validating root: "), 600))
	}
	return nil
}
