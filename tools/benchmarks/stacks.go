// Prints the resident memory and page tables that a parked goroutine takes.
package main

import (
	"fmt"
	"log"
	"os"
	"strings"
	"sync"
)

const goroutines = 100_000

func footprint() (bytes int) {
	status, err := os.ReadFile("/proc/self/status")
	if err != nil {
		log.Fatal(err)
	}
	for line := range strings.Lines(string(status)) {
		var key string
		var kilobytes int
		fmt.Sscan(line, &key, &kilobytes)
		if key == "RssAnon:" || key == "VmPTE:" {
			bytes += kilobytes * 1024
		}
	}
	return bytes
}

func main() {
	start := footprint()
	never := make(chan struct{})
	var started sync.WaitGroup
	started.Add(goroutines)
	for range goroutines {
		go func() {
			started.Done()
			<-never
		}()
	}
	started.Wait()
	fmt.Println("bytes", float64(footprint()-start)/goroutines)
}
