package web

import (
	"context"
	"net/http"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/steadyhands/steadyhands/client"
	"github.com/steadyhands/steadyhands/event"
	"github.com/steadyhands/steadyhands/store"
)

const (
	maxCostPoints = 200
	talliesKept   = 32
	tallyBatch    = 500
)

// costPoint is all that had been used by one event.
type costPoint struct {
	Event int       `json:"event"`
	Time  time.Time `json:"time"`
	// Cost is null once a call's price is unknown.
	Cost   *float64 `json:"cost"`
	Price  string   `json:"price"`
	Tokens int      `json:"tokens"`
}

type costSeries struct {
	Points []costPoint `json:"points"`
}

func (s *server) costsOverTime(r *http.Request) (costSeries, error) {
	points, err := s.costs.read(r.Context(), r.PathValue("id"))
	return costSeries{points}, err
}

// costBook remembers how far each recent conversation has been added up, so that its log is read once.
type costBook struct {
	client  *client.Client
	tallies *lru.Cache[tallyKey, *tally]
}

// tallyKey tells a conversation from a removed one that had its id.
type tallyKey struct {
	id      string
	created int64
}

type tally struct {
	mu     sync.Mutex
	log    *store.Log
	next   int
	ledger event.Ledger
	points []costPoint
}

func newCostBook(c *client.Client) *costBook {
	tallies, _ := lru.New[tallyKey, *tally](talliesKept) // fails only for a size below 1
	return &costBook{client: c, tallies: tallies}
}

func (b *costBook) read(ctx context.Context, id string) ([]costPoint, error) {
	base, err := b.client.Base(ctx, id)
	if err != nil {
		return nil, err
	}
	key := tallyKey{id, base.Created.UnixNano()}
	t, known := b.tallies.Get(key)
	if !known {
		log, err := b.client.Log(ctx, id)
		if err != nil {
			return nil, err
		}
		t = &tally{log: log}
		b.tallies.Add(key, t)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	err = t.catchUp(ctx)
	return thin(t.points), err
}

func (t *tally) catchUp(ctx context.Context) error {
	if _, err := t.log.Refresh(ctx); err != nil {
		return err
	}
	for t.next < t.log.Len() {
		events, err := t.log.Read(ctx, t.next, min(t.next+tallyBatch, t.log.Len()))
		if err != nil {
			return err
		}
		for _, e := range events {
			t.add(e)
		}
	}
	return nil
}

func (t *tally) add(e event.Event) {
	t.next++
	t.ledger.Apply(e)
	if total := t.ledger.Total; e.Spend != nil {
		t.points = append(t.points, costPoint{
			Event: e.ID, Time: e.Time, Cost: event.Status{Total: total}.Tallied().Cost, Price: total.Price(),
			Tokens: total.InputTokens + total.OutputTokens,
		})
	}
}

// thin picks points evenly, the first and the last among them. They are running totals, so nothing spent is lost.
func thin(points []costPoint) []costPoint {
	picked := make([]costPoint, min(len(points), maxCostPoints))
	for i := range picked {
		picked[i] = points[i*(len(points)-1)/max(len(picked)-1, 1)]
	}
	return picked
}
