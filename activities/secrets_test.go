package activities

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/steadyhands/steadyhands/sandbox/runner/mask"
)

func TestMaskJSONChangesOnlyStringsThatHoldASecret(t *testing.T) {
	masker := mask.New([]string{`p"w&d`, "true"})
	const hidden = `\u003csecret-hidden\u003e`
	for document, want := range map[string]string{
		`{"a": "x p\"w\u0026d y", "b": ["p\"w&d"]}`: `{"a": "x ` + hidden + ` y", "b": ["` + hidden + `"]}`,
		`{"true" : true, "b": "\u00e9 \\"}`:         `{"true" : true, "b": "\u00e9 \\"}`,
		`["\\", "true", "\": "]`:                    `["\\", "` + hidden + `", "\": "]`,
		``:                                          ``,
	} {
		assert.Equal(t, want, string(MaskJSON(masker, json.RawMessage(document))))
	}
}
