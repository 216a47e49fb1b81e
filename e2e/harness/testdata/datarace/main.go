// Datarace causes a data race, prints "done" and then blocks until it is killed.
package main

import (
	"fmt"
	"sync"
	"time"
)

func main() {
	var counter int
	var wg sync.WaitGroup
	wg.Go(func() { counter++ })
	counter++
	wg.Wait()
	fmt.Println("done")
	time.Sleep(time.Hour)
}
