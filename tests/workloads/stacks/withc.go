// Spins in C that Go called, and in the same from a second goroutine.
package main

/*
#include "../spin.h"

PLANTED static void c_leaf(void)
{
    spin_ms(100);
}
*/
import "C"

//go:noinline
func callC() {
	C.c_leaf()
}

func main() {
	done := make(chan bool)
	go func() {
		callC()
		done <- true
	}()
	callC()
	<-done
}
