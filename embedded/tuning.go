package embedded

import (
	"time"

	dc "go.temporal.io/server/common/dynamicconfig"
	"google.golang.org/grpc"
)

// unlimited is a rate that one machine does not reach.
const unlimited = 1_000_000

// tuning fits the settings of a shared cluster to one owner who waits for every step.
func tuning() dc.StaticClient {
	return dc.StaticClient{
		// A task is picked up as soon as it is written, from a queue of one partition.
		dc.TransferProcessorMaxPollRPS.Key():         unlimited,
		dc.TimerProcessorMaxPollRPS.Key():            100,
		dc.VisibilityProcessorMaxPollRPS.Key():       100,
		dc.TransferProcessorMaxPollHostRPS.Key():     unlimited,
		dc.TimerProcessorMaxTimeShift.Key():          100 * time.Millisecond,
		dc.MatchingNumTaskqueueReadPartitions.Key():  1,
		dc.MatchingNumTaskqueueWritePartitions.Key(): 1,
		dc.EnableActivityEagerExecution.Key():        true,
		dc.EnableEagerWorkflowStart.Key():            true,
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

		// Finished tasks are deleted soon, so that a restart has few to go through again.
		dc.TransferProcessorUpdateAckInterval.Key():   5 * time.Second,
		dc.TimerProcessorUpdateAckInterval.Key():      5 * time.Second,
		dc.VisibilityProcessorUpdateAckInterval.Key(): 5 * time.Second,

		// One database connection keeps few goroutines busy, and a parked workflow need not stay in memory.
		dc.TransferProcessorSchedulerWorkerCount.Key():   64,
		dc.TimerProcessorSchedulerWorkerCount.Key():      8,
		dc.VisibilityProcessorSchedulerWorkerCount.Key(): 2,
		dc.HistoryCacheHostLevelMaxSize.Key():            1024,

		// These serve a cluster's operators, replicas and deployments.
		dc.PersistenceHealthSignalMetricsEnabled.Key():     false,
		dc.PersistenceHealthSignalAggregationEnabled.Key(): false,
		dc.HistoryHealthSignalMetricsEnabled.Key():         false,
		dc.EnableTransitionHistory.Key():                   false,
		dc.EnableServerVersionCheck.Key():                  false,
	}
}

// fixedWindows spares a connection the pings with which gRPC measures a link's bandwidth after each message.
func fixedWindows() []grpc.DialOption {
	const window = 4 << 20
	return []grpc.DialOption{grpc.WithInitialWindowSize(window), grpc.WithInitialConnWindowSize(window)}
}
