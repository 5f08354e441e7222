package llm

import "github.com/steadyhands/steadyhands/config"

type encoding struct{}

// Open returns the model of that name.
func Open(cfg *config.Config, name string) (Model, error) { return nil, failure(NoKey, "no model") }

// Keys returns the key values that are known without running anything.
func Keys(cfg *config.Config) []string { return nil }
