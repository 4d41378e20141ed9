// Calls that outgrow their goroutines' stacks and change threads, while the collector runs.
package main

import (
	"os"
	"runtime"
)

//go:noinline
func descend(depth int) int {
	var room [64]int
	room[depth%64] = 1
	if depth == 0 {
		runtime.GC()
		return 0
	}
	return descend(depth-1) + room[depth%64]
}

func main() {
	results := make(chan int)
	for i := 0; i < 4; i++ {
		go func() { results <- descend(99) }()
	}
	for i := 0; i < 4; i++ {
		if <-results != 99 {
			os.Exit(1)
		}
	}
}
