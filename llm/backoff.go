package llm

import "time"

const (
	firstWait   = 2 * time.Second
	longestWait = 8 * time.Minute
	// longestRetryAfter keeps a nonsensical header from parking a conversation for good.
	longestRetryAfter = 24 * time.Hour
)

// Backoff returns how long to wait after the given number of failed calls in a row, counted from 1. The wait
// doubles from 2 s to 8 min and is never shorter than retryAfter. jitter, from 0 to 1, adds up to a quarter.
func Backoff(failures int, retryAfter time.Duration, jitter float64) time.Duration {
	wait := min(firstWait<<min(max(failures-1, 0), 16), longestWait)
	spread := time.Duration(min(max(jitter, 0), 1) * float64(wait) / 4)
	return max(wait, min(retryAfter, longestRetryAfter)) + spread
}
