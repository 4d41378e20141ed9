// Spins in a function that is inlined into a method.
package main

type counter struct{ sum int }

func mix(sum int) int {
	return ((sum*31+7)*sum+3)*sum + 1 // the hot line
}

//go:noinline
func (c *counter) spin() {
	sum := c.sum
	for i := 0; i < 40000000; i++ {
		sum = mix(sum) // the call
	}
	c.sum = sum
}

func main() {
	new(counter).spin()
}
