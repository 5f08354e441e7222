module example.com/workflow

go 1.26.8

require github.com/steadyhands/steadyhands v0.0.0

replace github.com/steadyhands/steadyhands => ../..
