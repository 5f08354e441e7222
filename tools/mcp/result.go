package mcp

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/sandbox/runner/files"
	"github.com/steadyhands/steadyhands/tools"
)

const maxImages = 4

var imageTypes = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}

// rendering is a result as the model gets it.
type rendering struct {
	vision bool
	texts  []string
	images []event.Image
}

func (t *tool) output(call tools.Call, result *sdk.CallToolResult) tools.Output {
	r := rendering{vision: call.Vision}
	for _, content := range result.Content {
		r.add(content)
	}
	r.addStructured(result.StructuredContent)
	out := tools.Output{Images: r.images, Result: event.Result{Outcome: event.OutcomeOK}}
	if result.IsError {
		out.Result.Outcome = event.OutcomeFailed
	}
	if len(r.texts) == 0 {
		r.note("no content")
	}
	out.Text = call.Bound(t.server.masker.String(strings.Join(r.texts, "\n")))
	return out
}

func (r *rendering) note(format string, args ...any) {
	r.texts = append(r.texts, "["+fmt.Sprintf(format, args...)+"]")
}

func (r *rendering) add(content sdk.Content) {
	switch content := content.(type) {
	case *sdk.TextContent:
		r.texts = append(r.texts, content.Text)
	case *sdk.ImageContent:
		r.addBinary(content.Data)
	case *sdk.AudioContent:
		r.addBinary(content.Data)
	case *sdk.ResourceLink:
		r.note("%s", strings.TrimSpace(fmt.Sprintf("link to %s: %s %s", content.URI, content.Name, content.Description)))
	case *sdk.EmbeddedResource:
		if resource := content.Resource; resource != nil {
			r.note("resource %s", resource.URI)
			if resource.Blob != nil {
				r.addBinary(resource.Blob)
			} else {
				r.texts = append(r.texts, resource.Text)
			}
		}
	default:
		r.note("content of an unknown kind, left out")
	}
}

// addBinary goes by the bytes, because a provider refuses the whole prompt over one mislabelled image.
func (r *rendering) addBinary(data []byte) {
	switch mediaType := http.DetectContentType(data); {
	case !slices.Contains(imageTypes, mediaType):
		r.note("%d bytes of %s, left out", len(data), mediaType)
	case !r.vision:
		r.note("an image, left out because this model cannot see")
	case len(data) > files.MaxImageBytes || len(r.images) == maxImages:
		r.note("an image, left out: the limit is %d of %d MiB each", maxImages, files.MaxImageBytes>>20)
	default:
		r.addImage(event.Image{MediaType: mediaType, Data: data})
	}
}

func (r *rendering) addImage(image event.Image) {
	if err := tools.CheckImage(image); err != nil {
		r.note("an image, left out: %v", err)
		return
	}
	r.images = append(r.images, image)
	r.note("image %d", len(r.images))
}

// addStructured shows structured content unless the text is long enough to say the same, as it usually does.
func (r *rendering) addStructured(content any) {
	if content == nil {
		return
	}
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	if encoder.Encode(content) == nil && len(r.images) == 0 && encoded.Len() > 2*len(strings.Join(r.texts, "")) {
		r.texts = append(r.texts, strings.TrimSpace(encoded.String()))
	}
}
