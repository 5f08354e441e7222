package config

import (
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

const (
	variablePrefix = "STEADY_"
	defaultProfile = "llm"
	namedProfiles  = "models"
)

// A key names one setting.
type key struct {
	section string
	profile string // only in the section of named profiles
	field   string
}

func (k key) String() string {
	if k.profile != "" {
		return k.section + "." + k.profile + "." + k.field
	}
	return k.section + "." + k.field
}

var notInVariables = regexp.MustCompile(`[^A-Z0-9]`)

func variableName(name string) string {
	return notInVariables.ReplaceAllString(strings.ToUpper(name), "_")
}

func (k key) variable() string { return variablePrefix + variableName(k.String()) }

// sections and profileFields come from the structs' tags, so that a new field is a new setting.
var (
	sections      = tagged(reflect.TypeFor[Config]())
	profileFields = tagged(reflect.TypeFor[Model]())
)

// tagged finds the fields of a struct by the names that users write.
func tagged(t reflect.Type) map[string]reflect.StructField {
	fields := map[string]reflect.StructField{}
	for _, field := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(field.Tag.Get("mapstructure"), ","); name != "" && name != "-" {
			fields[name] = field
		}
	}
	return fields
}

// keysOf lists the keys of a section, or of one named profile.
func keysOf(section, profile string) []key {
	fields := profileFields
	if section != namedProfiles {
		fields = tagged(sections[section].Type)
	}
	keys := make([]key, 0, len(fields))
	for field := range fields {
		keys = append(keys, key{section, profile, field})
	}
	return keys
}

// fixedKeys lists every key but those of named profiles.
var fixedKeys = func() (keys []key) {
	for section := range sections {
		if section != namedProfiles {
			keys = append(keys, keysOf(section, "")...)
		}
	}
	slices.SortFunc(keys, func(a, b key) int { return strings.Compare(a.String(), b.String()) })
	return keys
}()

// field returns the value that k names; that of a named profile is a copy.
func (c *Config) field(k key) reflect.Value {
	section := reflect.ValueOf(c).Elem().FieldByIndex(sections[k.section].Index)
	if k.section == namedProfiles {
		section = reflect.ValueOf(c.Models[k.profile])
	}
	return section.FieldByIndex(tagged(section.Type())[k.field].Index)
}

// update lets change set the value that k names.
func (c *Config) update(k key, change func(field reflect.Value) error) error {
	if k.section != namedProfiles {
		return change(c.field(k))
	}
	profile := c.Models[k.profile]
	err := change(reflect.ValueOf(&profile).Elem().FieldByIndex(profileFields[k.field].Index))
	c.Models[k.profile] = profile
	return err
}

// nearest returns the key that was most likely meant. The field counts for more than the section, because a right
// key is often put under the wrong heading.
func nearest(wrong key, among []key) key {
	distance := func(k key) int {
		d := 2*levenshtein.ComputeDistance(wrong.field, k.field) + min(levenshtein.ComputeDistance(wrong.section, k.section), 3)
		if wrong.field != "" && strings.Contains(k.field, wrong.field) {
			d = min(d, 4)
		}
		return d
	}
	return slices.MinFunc(among, func(a, b key) int {
		if d := distance(a) - distance(b); d != 0 {
			return d
		}
		return strings.Compare(a.String(), b.String())
	})
}
