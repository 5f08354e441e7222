package activities

import (
	"context"
	"fmt"
	"sync"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
)

// searchability remembers for a minute whether the search attributes are registered.
type searchability struct {
	sync.Mutex
	checked time.Time
	yes     bool
}

// isSearchable tries the attributes in a query, which needs no operator's rights.
func (a *Activities) isSearchable(ctx context.Context) bool {
	known := &a.searchable
	known.Lock()
	defer known.Unlock()
	if time.Since(known.checked) > time.Minute {
		ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
		defer cancel()
		_, err := a.Temporal.CountWorkflow(ctx, &workflowservice.CountWorkflowExecutionsRequest{
			Query: fmt.Sprintf("%s = 'NONE' AND %s = 'none'", StateAttribute, ParentAttribute),
		})
		if err == nil || is[*serviceerror.InvalidArgument](err) || is[*serviceerror.PermissionDenied](err) {
			known.yes, known.checked = err == nil, time.Now()
		}
	}
	return known.yes
}
