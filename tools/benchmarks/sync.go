// The work of sync.cc with goroutines: sync WORKLOAD THREADS.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"runtime"
	"strconv"
	"sync"
	"time"
)

// Each workload does this many things.
const steps = 100_000

func selectFromTwo(capacity int) {
	left, right := make(chan int, capacity), make(chan int, capacity)
	var producers sync.WaitGroup
	for _, channel := range []chan int{left, right} {
		producers.Go(func() {
			for range steps / 2 {
				channel <- 1
			}
		})
	}
	sum := 0
	for range steps {
		select {
		case value := <-left:
			sum += value
		case value := <-right:
			sum += value
		}
	}
	producers.Wait()
	if sum != steps {
		log.Fatal("wrong sum")
	}
}

func selectServer() {
	requests, replies, quit := make(chan int), make(chan int), make(chan int)
	var server sync.WaitGroup
	server.Go(func() {
		for {
			select {
			case value := <-requests:
				replies <- value
			case <-quit:
				return
			}
		}
	})
	for i := range steps {
		if requests <- i; <-replies != i {
			log.Fatal("wrong answer")
		}
	}
	close(quit)
	server.Wait()
}

func groups(tasks int) {
	for range steps / tasks {
		ctx, cancel := context.WithCancel(context.Background())
		var group sync.WaitGroup
		for range tasks {
			group.Go(func() {
				if ctx.Err() != nil {
					log.Fatal("a task was stopped")
				}
			})
		}
		group.Wait()
		cancel()
	}
}

func inTenTasks(step func(int)) {
	var group sync.WaitGroup
	for range 10 {
		group.Go(func() {
			for i := range steps / 10 {
				step(i)
			}
		})
	}
	group.Wait()
}

func mostlyReaders() {
	var mutex sync.RWMutex
	value := 0
	inTenTasks(func(i int) {
		if i%64 == 1 {
			mutex.Lock()
			value++
			mutex.Unlock()
			return
		}
		mutex.RLock()
		runtime.KeepAlive(value)
		if i%16 == 0 {
			runtime.Gosched()
		}
		mutex.RUnlock()
	})
}

// A buffered channel is the semaphore of Go's standard library.
func threePermits() {
	permits := make(chan struct{}, 3)
	inTenTasks(func(i int) {
		permits <- struct{}{}
		if i%16 == 0 {
			runtime.Gosched()
		}
		<-permits
	})
}

var workloads = map[string]func(){
	"select-0":    func() { selectFromTwo(0) },
	"select-128":  func() { selectFromTwo(128) },
	"server":      selectServer,
	"groups-10":   func() { groups(10) },
	"groups-1000": func() { groups(1000) },
	"readers":     mostlyReaders,
	"permits":     threePermits,
}

// Gives nanoseconds per thing, after one run to warm up.
func timeRuns(workload func()) float64 {
	workload()
	start, runs := time.Now(), 0
	for ; runs == 0 || time.Since(start) < 100*time.Millisecond; runs++ {
		workload()
	}
	return float64(time.Since(start)) / float64(runs*steps)
}

func main() {
	if len(os.Args) != 3 || workloads[os.Args[1]] == nil {
		log.Fatal("usage: sync WORKLOAD THREADS")
	}
	threads, err := strconv.Atoi(os.Args[2])
	if err != nil {
		log.Fatal(err)
	}
	runtime.GOMAXPROCS(threads)
	// Off the main goroutine, as in a server.
	result := make(chan float64)
	go func() { result <- timeRuns(workloads[os.Args[1]]) }()
	fmt.Println("ns", <-result)
}
