package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/docker/go-units"
	"github.com/go-viper/mapstructure/v2"

	"github.com/steadyhands/steadyhands/event"
)

var durationType = reflect.TypeFor[time.Duration]()

// decode stores a value of the file, or the text of a variable or flag, in field.
func decode(value any, field reflect.Value) error {
	decoder, err := mapstructure.NewDecoder(&mapstructure.DecoderConfig{
		Result: field.Addr().Interface(), DecodeHook: convert, WeaklyTypedInput: true, ErrorUnused: true,
	})
	if err != nil {
		return err
	}
	if text, ok := value.(string); ok && field.Kind() == reflect.Slice && !strings.HasPrefix(text, "[") {
		value = splitList(text)
	}
	if err := decoder.Decode(value); err != nil {
		// The value stays out of the message: it may be a key.
		return fmt.Errorf("must be %s", describe(field.Type()))
	}
	return nil
}

func splitList(text string) (items []string) {
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

var errWrongType = errors.New("wrong type")

// convert reads durations and JSON from text, and refuses the weak conversions that would change a value's meaning.
func convert(from, to reflect.Value) (any, error) {
	text, isText := from.Interface().(string)
	composite := slices.Contains([]reflect.Kind{reflect.Slice, reflect.Map, reflect.Struct}, to.Kind())
	switch {
	case to.Type() == durationType:
		return time.ParseDuration(strings.TrimSpace(fmt.Sprint(from.Interface())))
	case isText && composite:
		var parsed any
		err := json.Unmarshal([]byte(text), &parsed)
		return parsed, err
	case isText && to.Kind() != reflect.String && to.Kind() != reflect.Interface:
		if text = strings.TrimSpace(text); text == "" {
			return nil, errWrongType // it would be read as 0 or false
		}
		return text, nil
	case from.Kind() == reflect.Bool && (to.CanInt() || to.CanFloat() || to.Kind() == reflect.String),
		from.CanFloat() && to.CanInt() && from.Float() != math.Trunc(from.Float()):
		return nil, errWrongType
	}
	return from.Interface(), nil
}

func describe(t reflect.Type) string {
	if t == durationType {
		return `a duration with its unit, such as "90s" or "5m"`
	}
	switch t.Kind() {
	case reflect.Pointer:
		return describe(t.Elem())
	case reflect.Bool:
		return "true or false"
	case reflect.Int, reflect.Int64:
		return "a whole number"
	case reflect.Float32, reflect.Float64:
		return "a number, such as 2.5"
	case reflect.String:
		return "text in quotes"
	case reflect.Slice:
		return `a list, such as ["a", "b"]`
	default:
		return "a table with the documented keys (JSON in a variable)"
	}
}

// choices holds the values of the keys that have only a few.
var choices = map[string][]string{
	"sandbox.kind":     {event.SandboxDocker, event.SandboxLocal},
	"security.confirm": {string(event.ConfirmAlways), string(event.ConfirmRisky), string(event.ConfirmNever)},
	"log.level":        {"debug", "info", "warn", "error"},
	"log.format":       {"text", "json"},
}

// check refuses a value that has the right type but makes no sense, and puts a choice into lower case.
func check(k key, field reflect.Value) error {
	switch field = reflect.Indirect(field); {
	case field.CanInt():
		return checkNumber(k, float64(field.Int()))
	case field.CanFloat():
		return checkNumber(k, field.Float())
	case field.Kind() != reflect.String:
		return nil
	}
	allowed, isChoice := choices[k.String()]
	if !isChoice {
		return checkText(k, field.String())
	}
	field.SetString(strings.ToLower(strings.TrimSpace(field.String())))
	if !slices.Contains(allowed, field.String()) {
		return fmt.Errorf("is %q; choose one of %s", field.String(), strings.Join(allowed, ", "))
	}
	return nil
}

func checkNumber(k key, n float64) error {
	if n < 0 || math.IsNaN(n) || math.IsInf(n, 0) {
		return errors.New("must be finite and not negative")
	}
	if n == 0 && slices.Contains([]string{"run.max_iterations", "mcp.timeout", "worker.host_timeout"}, k.String()) {
		return errors.New("must be above 0")
	}
	return nil
}

func checkText(k key, text string) error {
	switch name := k.String(); {
	case k.field == "base_url", name == "notify.url", name == "store.endpoint":
		if u, err := url.Parse(text); err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https") {
			return errors.New("must be a URL that starts with http:// or https://")
		}
	case name == "sandbox.memory":
		if _, err := units.RAMInBytes(text); err != nil {
			return fmt.Errorf(`is %q; give a size such as "512m" or "8g"`, text)
		}
	case name == "worker.listen":
		if _, _, err := net.SplitHostPort(text); err != nil {
			return fmt.Errorf(`is %q; give HOST:PORT, such as "127.0.0.1:9090"`, text)
		}
	}
	return nil
}
