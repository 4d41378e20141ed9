// An HTTP service that mostly has nothing to do. One request waits for a lock on a file.
package main

import (
	"net"
	"net/http"
	"os"
	"syscall"
	"time"
)

//go:noinline
func lockLedger() *os.File {
	file, _ := os.Create("ledger")
	syscall.Flock(int(file.Fd()), syscall.LOCK_EX)
	return file
}

func main() {
	listener, _ := net.Listen("tcp", "127.0.0.1:0")
	go http.Serve(listener, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		lockLedger().Close()
	}))
	for round := 0; round < 10; round++ {
		if round == 5 {
			held := lockLedger()
			time.AfterFunc(400*time.Millisecond, func() { held.Close() })
		}
		reply, _ := http.Get("http://" + listener.Addr().String())
		reply.Body.Close()
		time.Sleep(80 * time.Millisecond)
	}
}
