package activities

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/steadyhands/steadyhands/llm"
)

const (
	// failuresBeforeFallback is how many tries the chosen model gets before its fallbacks are asked.
	failuresBeforeFallback = 2
	// fallbackSpell is how long a fallback that answered is asked first. Each switch costs the prompt cache.
	fallbackSpell = 10 * time.Minute
)

func (s *session) model(name string) (llm.Model, error) {
	if model, ok := s.models[name]; ok {
		return model, nil
	}
	model, err := llm.Open(s.config, name)
	if err != nil {
		return nil, err
	}
	s.models[name] = model
	return model, nil
}

// checkedModel opens a conversation's own model, unless to use it would break a promise to the user.
func (s *session) checkedModel(name string, budgeted bool) (llm.Model, error) {
	model, err := s.model(name)
	if err != nil {
		return nil, err
	}
	// After a reboot the default configuration may lead to another provider than the one that the caller chose.
	switch endpoint := model.Info().Endpoint; {
	case s.own:
		s.base.Endpoint = endpoint
	case s.base.Endpoint != "" && s.base.Endpoint != endpoint:
		return nil, faultError{fault: NoKey, error: fmt.Errorf(
			"the key for %s is missing since the server restarted; run `steady resume` from a shell that has it", s.base.Endpoint)}
	}
	return model, checkPriced(model, budgeted)
}

func checkPriced(model llm.Model, budgeted bool) error {
	if info := model.Info(); budgeted && !info.Priced {
		return fatalf("a budget needs the price of %s, which is unknown; set llm.input_price and llm.output_price "+
			"(or those of its profile), or leave the budget out", info.Name)
	}
	return nil
}

// summariser returns the cheaper model that writes summaries, or else the model itself.
func (s *session) summariser(model llm.Model, budgeted bool) (llm.Model, error) {
	if model.Info().Cheap == "" {
		return model, nil
	}
	cheap, err := s.model(model.Info().Cheap)
	if err != nil {
		return nil, err
	}
	return cheap, checkPriced(cheap, budgeted)
}

// withFallbacks calls try with the conversation's model and, while that one stays down, with its fallbacks.
func (s *session) withFallbacks(ctx context.Context, in StepInput, try func(llm.Model) error) error {
	chosen, err := s.checkedModel(in.Model, in.Budgeted)
	if err != nil {
		return err
	}
	fallenBack := time.Since(s.fellBack) < fallbackSpell
	if !fallenBack {
		if err = try(chosen); !isOutage(err) {
			return err
		}
		if failure, _ := errors.AsType[*llm.Error](err); failure.Class == llm.Unreachable &&
			s.memory.Ledger().Local.Calls == 0 && in.Failures == 0 && len(chosen.Info().Fallbacks) == 0 {
			return fatalf("%w; check llm.base_url, and resume", err)
		}
		if in.Failures+1 < failuresBeforeFallback {
			return err
		}
	}
	for _, name := range chosen.Info().Fallbacks {
		fallback, openErr := s.model(name)
		if openErr == nil {
			openErr = checkPriced(fallback, in.Budgeted)
		}
		if openErr != nil {
			return fmt.Errorf("the fallback model %s: %w", name, openErr)
		}
		if tried := try(fallback); !isOutage(tried) || ctx.Err() != nil {
			if !fallenBack {
				s.fellBack = time.Now()
			}
			return tried
		}
	}
	if fallenBack {
		s.fellBack = time.Time{}
		return try(chosen)
	}
	return err
}

func isOutage(err error) bool {
	fault, _ := classify(err)
	return fault == Throttled
}
