package llm

import (
	"regexp"
	"strings"
	"sync"

	"charm.land/catwalk/pkg/catwalk"
	"charm.land/catwalk/pkg/embedded"

	"github.com/steadyhands/steadyhands/event"
)

// unknownWindow is assumed of a model that the catalogue lacks. If it is too large, an overflow tells.
const unknownWindow = 128_000

var dateSuffix = regexp.MustCompile(`-(\d{8}|\d{4}-\d\d-\d\d|latest)$`)

type listing struct {
	defaultModel string
	// models are by name without a date.
	models map[string]catwalk.Model
}

// catalogue holds the listings of the providers that names can reach. It is decoded on first use.
var catalogue = sync.OnceValue(func() map[string]listing {
	listings := map[string]listing{}
	for _, listed := range embedded.GetAll() {
		if findProvider(func(p *provider) bool { return p.name == string(listed.ID) }) == nil {
			continue
		}
		models := make(map[string]catwalk.Model, len(listed.Models))
		for _, m := range listed.Models {
			models[undated(m.ID)] = m
		}
		for _, m := range listed.Models {
			models[m.ID] = m
		}
		listings[string(listed.ID)] = listing{listed.DefaultLargeModelID, models}
	}
	return listings
})

func undated(name string) string { return dateSuffix.ReplaceAllString(name, "") }

// lookUp finds a route's model in the catalogue. Behind a gateway, a model is taken to be its maker's.
func lookUp(r route) (catwalk.Model, bool) {
	if r.provider.selfHosted {
		return catwalk.Model{}, false
	}
	find := func(p *provider, name string) (catwalk.Model, bool) {
		models := catalogue()[p.name].models
		m, found := models[name]
		if !found {
			m, found = models[undated(name)]
		}
		return m, found
	}
	name := strings.ToLower(r.Model.Model)
	if m, found := find(r.provider, name); found {
		return m, true
	}
	_, bare := splitName(name)
	return find(providerOf(name), bare)
}

// prices are in US dollars for a million tokens.
type prices struct {
	input, output, cached, cacheWrite float64
	known                             bool
}

func pricesOf(r route, listed catwalk.Model, isListed bool) prices {
	p := prices{known: isListed || r.InputPrice != nil && r.OutputPrice != nil}
	p.input, p.output = valueOr(r.InputPrice, listed.CostPer1MIn), valueOr(r.OutputPrice, listed.CostPer1MOut)
	p.cached, p.cacheWrite = p.input, p.input
	if r.InputPrice == nil {
		// The catalogue's two cache prices swap meanings from model to model. A read is the one below the input price.
		for _, price := range []float64{listed.CostPer1MInCached, listed.CostPer1MOutCached} {
			if price > 0 {
				p.cached = min(p.cached, price)
			}
		}
		p.cacheWrite = max(p.input, listed.CostPer1MInCached)
	}
	p.cached, p.cacheWrite = valueOr(r.CachedPrice, p.cached), valueOr(r.CacheWritePrice, p.cacheWrite)
	return p
}

func valueOr[T any](set *T, otherwise T) T {
	if set != nil {
		return *set
	}
	return otherwise
}

// usage counts tokens. input includes cached and cacheWrite, and output includes reasoning.
type usage struct {
	input, cached, cacheWrite, output, reasoning int
	// billed is the cost in dollars, where the provider states it.
	billed *float64
}

func (p prices) spend(u usage) event.Metrics {
	spend := event.Metrics{InputTokens: u.input, CachedTokens: u.cached, OutputTokens: u.output, ReasoningTokens: u.reasoning}
	switch {
	case u.billed != nil:
		spend.Cost = *u.billed
	case p.known:
		fresh := max(u.input-u.cached-u.cacheWrite, 0)
		spend.Cost = (float64(fresh)*p.input + float64(u.cached)*p.cached +
			float64(u.cacheWrite)*p.cacheWrite + float64(u.output)*p.output) / 1e6
	case u.input+u.output > 0:
		spend.Unpriced = 1
	}
	return spend
}
