package embedded

import (
	"sync"
	"time"

	"go.temporal.io/sdk/worker"
	dc "go.temporal.io/server/common/dynamicconfig"

	"github.com/steadyhands/steadyhands/internal/version"
)

// unlimited is a rate that one machine does not reach.
const unlimited = 1_000_000

// concurrentWrites is how many of Temporal's writes may wait for the disk together.
const concurrentWrites = 64

// tuning fits the settings of a shared cluster to one owner who waits for every step.
func tuning() dc.StaticClient {
	return dc.StaticClient{
		// A task is picked up as soon as it is written, from a queue of one partition.
		dc.TransferProcessorMaxPollRPS.Key():         unlimited,
		dc.TimerProcessorMaxPollRPS.Key():            30,
		dc.VisibilityProcessorMaxPollRPS.Key():       100,
		dc.TransferProcessorMaxPollHostRPS.Key():     unlimited,
		dc.TimerProcessorMaxTimeShift.Key():          100 * time.Millisecond,
		dc.MatchingNumTaskqueueReadPartitions.Key():  1,
		dc.MatchingNumTaskqueueWritePartitions.Key(): 1,
		dc.EnableActivityEagerExecution.Key():        true,
		dc.EnableEagerWorkflowStart.Key():            true,
		dc.ShardIOConcurrency.Key():                  concurrentWrites,
		dc.WorkflowIdReuseMinimalInterval.Key():      time.Duration(0),

		// There is no other tenant to protect.
		dc.FrontendRPS.Key():                                         unlimited,
		dc.FrontendMaxNamespaceRPSPerInstance.Key():                  unlimited,
		dc.FrontendMaxNamespaceVisibilityRPSPerInstance.Key():        unlimited,
		dc.FrontendMaxConcurrentLongRunningRequestsPerInstance.Key(): unlimited,
		dc.HistoryRPS.Key():                                          unlimited,
		dc.MatchingRPS.Key():                                         unlimited,
		dc.FrontendPersistenceMaxQPS.Key():                           0,
		dc.HistoryPersistenceMaxQPS.Key():                            0,
		dc.MatchingPersistenceMaxQPS.Key():                           0,

		// Finished tasks are deleted soon, so that each new one, and a restart, has few to go through.
		dc.TransferProcessorUpdateAckInterval.Key():   time.Second,
		dc.TimerProcessorUpdateAckInterval.Key():      5 * time.Second,
		dc.VisibilityProcessorUpdateAckInterval.Key(): 5 * time.Second,

		// A workflow that has just closed is deleted at once, and not only after its tasks have been acknowledged.
		dc.TransferProcessorEnsureCloseBeforeDelete.Key(): false,

		// One database connection keeps few goroutines busy, and a parked workflow need not stay in memory.
		dc.TransferProcessorSchedulerWorkerCount.Key():    64,
		dc.TimerProcessorSchedulerWorkerCount.Key():       8,
		dc.MemoryTimerProcessorSchedulerWorkerCount.Key(): 2,
		dc.VisibilityProcessorSchedulerWorkerCount.Key():  2,
		dc.HistoryCacheHostLevelMaxSize.Key():             1024,

		// These serve a cluster's operators, replicas and deployments.
		dc.PersistenceHealthSignalMetricsEnabled.Key():               false,
		dc.PersistenceHealthSignalAggregationEnabled.Key():           false,
		dc.HistoryHealthSignalMetricsEnabled.Key():                   false,
		dc.ExternalPayloadsEnabled.Key():                             false,
		dc.ReplicationProcessorSchedulerWorkerCount.Key():            1,
		dc.ReplicationLowPriorityProcessorSchedulerWorkerCount.Key(): 1,
		dc.XDCCacheMaxSizeBytes.Key():                                0,
		dc.EnableServerVersionCheck.Key():                            false,
	}
}

// nameBuild spares the first worker of this process, which is the server's own, from hashing the whole executable.
var nameBuild = sync.OnceFunc(func() {
	if build, err := version.Current(); err == nil {
		worker.SetBinaryChecksum(build.ID)
	}
})
