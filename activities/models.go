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
	s.models[name] = fencedModel{model, s}
	return s.models[name], nil
}

// checkedModel opens a conversation's own model, unless to use it would break a promise to the user.
func (s *session) checkedModel(name string, budgeted bool) (llm.Model, error) {
	model, err := s.model(name)
	// After a reboot another caller's configuration may lead to another provider than the one that was chosen.
	if s.borrowed && s.base.Endpoint != "" && s.base.EndpointOf == name && (err != nil || model.Info().Endpoint != s.base.Endpoint) {
		return nil, faultError{fault: NoKey, error: fmt.Errorf(
			"the key for %s is missing, as after a reboot; run `steady resume` from a shell that has it", s.base.Endpoint)}
	}
	if err != nil {
		return nil, err
	}
	if s.own || s.borrowed {
		s.base.Endpoint, s.base.EndpointOf = model.Info().Endpoint, name
	}
	return model, checkPriced(model, budgeted)
}

// chosenModel is checkedModel for a step. A new URL is stored before anything is sent there.
func (s *session) chosenModel(ctx context.Context, in StepInput) (llm.Model, error) {
	endpoint, name := s.base.Endpoint, s.base.EndpointOf
	model, err := s.checkedModel(in.Model, in.Budgeted)
	if err != nil || s.base.Endpoint == endpoint && s.base.EndpointOf == name {
		return model, err
	}
	if err := s.save(ctx); err != nil {
		s.base.Endpoint, s.base.EndpointOf = endpoint, name
		return nil, err
	}
	return model, nil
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
	chosen, err := s.chosenModel(ctx, in)
	if err != nil {
		return err
	}
	if time.Since(s.fellBack) < fallbackSpell {
		if answered, err := s.tryFallbacks(chosen, in, try); answered {
			return err
		}
		s.fellBack = time.Time{}
		return try(chosen)
	}
	outage := try(chosen)
	switch failure, _ := errors.AsType[*llm.Error](outage); {
	case !isOutage(outage):
		return outage
	case failure.Class == llm.Unreachable && s.isFirstCall(in) && len(chosen.Info().Fallbacks) == 0:
		return fatalf("%w; check llm.base_url, and resume", outage)
	case in.Failures+1 < failuresBeforeFallback:
		return outage
	}
	answered, err := s.tryFallbacks(chosen, in, try)
	if !answered {
		return errors.Join(outage, err)
	}
	s.fellBack = time.Now()
	return err
}

// isFirstCall reports whether a server that cannot be reached is more likely mistyped than down. A delegate starts
// long after its user has left.
func (s *session) isFirstCall(in StepInput) bool {
	return s.ref.Root == "" && s.memory.Ledger().Local.Calls == 0 && in.Failures == 0
}

// tryFallbacks asks each fallback in turn. One that is misconfigured must not end a conversation that could wait
// for its own model, so unless one has answered the error only tells why.
func (s *session) tryFallbacks(chosen llm.Model, in StepInput, try func(llm.Model) error) (answered bool, err error) {
	for _, name := range chosen.Info().Fallbacks {
		fallback, tried := s.model(name)
		if tried == nil {
			tried = checkPriced(fallback, in.Budgeted)
		}
		if tried == nil {
			tried = try(fallback)
		}
		if fault, _ := classify(tried); fault == "" {
			return true, tried
		}
		err = errors.Join(err, errors.New("(the fallback "+name+": "+tried.Error()+")"))
	}
	return false, err
}

func isOutage(err error) bool {
	fault, _ := classify(err)
	return fault == Throttled
}
