// Steady runs coding agents that cannot be lost. It holds the client commands, a worker and the embedded server.
package main

import (
	"github.com/steadyhands/steadyhands/internal/cli"
	"github.com/steadyhands/steadyhands/internal/daemon"
	"github.com/steadyhands/steadyhands/internal/resident"
	"github.com/steadyhands/steadyhands/internal/server"
)

func main() {
	resident.TrimAfterStart()
	if !daemon.Main(server.Run) {
		cli.Main(cli.Steady)
	}
}
