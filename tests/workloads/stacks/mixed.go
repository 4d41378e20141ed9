// Usage: mixed ROUNDS. Computes deep in a goroutine, allocates and reads the clock.
package main

import (
	"os"
	"strconv"
	"time"
)

var kept [64][]*int

//go:noinline
func leaf(count int) (total int) {
	for i := 0; i < count; i++ {
		total += i * i
	}
	return total
}

//go:noinline
func descend(depth int) int {
	var frame [128]int
	if depth == 1 {
		return leaf(2000000)
	}
	frame[depth%len(frame)] = descend(depth - 1)
	return frame[0]
}

//go:noinline
func allocate() {
	for i := 0; i < 200; i++ {
		kept[i%len(kept)] = make([]*int, 5000)
	}
}

//go:noinline
func readClock() {
	for i := 0; i < 20000; i++ {
		time.Now()
	}
}

func work(rounds int, done chan bool) {
	for ; rounds > 0; rounds-- {
		descend(100)
		allocate()
		readClock()
	}
	done <- true
}

func main() {
	rounds, _ := strconv.Atoi(os.Args[1])
	done := make(chan bool)
	go work(rounds, done)
	go work(rounds, done)
	<-done
	<-done
}
