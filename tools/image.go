package tools

import (
	"bytes"
	"fmt"
	"image"
	_ "image/gif" // the formats that image.DecodeConfig is to know
	_ "image/jpeg"
	_ "image/png"

	_ "golang.org/x/image/webp"

	"github.com/steadyhands/steadyhands/event"
)

// maxImageSide is the most pixels that every provider takes.
const maxImageSide = 8000

// CheckImage says why a provider would refuse a picture. It reads only the header, since Go's decoders refuse flaws
// that others forgive.
func CheckImage(picture event.Image) error {
	size, _, err := image.DecodeConfig(bytes.NewReader(picture.Data))
	if err != nil {
		return fmt.Errorf("it is damaged: %w", err)
	}
	if max(size.Width, size.Height) > maxImageSide {
		return fmt.Errorf("it is %d by %d pixels, and the limit is %d a side", size.Width, size.Height, maxImageSide)
	}
	return nil
}
