// Starter starts, watches and signals conversations on a Temporal service. It holds no server and runs no worker.
package main

import "github.com/steadyhands/steadyhands/internal/cli"

func main() { cli.Main(cli.Starter) }
