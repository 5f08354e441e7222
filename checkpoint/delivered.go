package checkpoint

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strconv"

	"github.com/steadyhands/steadyhands/store"
)

// deliveredKey holds the number of the last snapshot that Apply delivered whole.
const deliveredKey = "delivered"

func (h history) noteDelivered(ctx context.Context, number int) error {
	return h.files.Replace(ctx, deliveredKey, []byte(strconv.Itoa(number)))
}

// delivered is 0 where nothing was, or the note makes no sense.
func (h history) delivered(ctx context.Context) (int, error) {
	text, err := h.files.Read(ctx, deliveredKey)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return 0, err
	}
	if number, _ := strconv.Atoi(string(text)); number > 0 && number < len(h.points) {
		return number, nil
	}
	return 0, nil
}

// Unapplied reports whether a conversation has changed files that Apply has not delivered.
func Unapplied(ctx context.Context, conv store.FileStore) (bool, error) {
	h, err := readHistory(ctx, checkpointsOf(conv))
	if err != nil {
		return false, err
	}
	delivered, err := h.delivered(ctx)
	if err != nil {
		return false, err
	}
	changes, gaps, err := h.changesBetween(ctx, delivered, h.resolve(Latest))
	return len(gaps) > 0 || slices.ContainsFunc(changes, func(c change) bool { return c.before.hasContent() || c.after.hasContent() }), err
}
