package event

// State is where a conversation stands.
type State string

// The states of a conversation.
const (
	Loading              State = "LOADING"
	Running              State = "RUNNING"
	AwaitingInput        State = "AWAITING_USER_INPUT"
	AwaitingConfirmation State = "AWAITING_USER_CONFIRMATION"
	Paused               State = "PAUSED"
	RateLimited          State = "RATE_LIMITED"
	Finished             State = "FINISHED"
	Rejected             State = "REJECTED"
	Stopped              State = "STOPPED"
	Error                State = "ERROR"
)

// Ended reports whether the conversation's workflow closes in this state.
func (s State) Ended() bool {
	return s == Finished || s == Rejected || s == Stopped || s == Error
}

// NeedsPerson reports whether nothing more happens until somebody acts.
func (s State) NeedsPerson() bool {
	return s == AwaitingInput || s == AwaitingConfirmation || s == Paused
}

// Transition records a change of state.
type Transition struct {
	To     State  `json:"to"`
	Reason string `json:"reason,omitempty"`
}
