// Worker runs conversations for a Temporal service.
package main

import "github.com/steadyhands/steadyhands/internal/cli"

func main() { cli.Main(cli.Worker) }
