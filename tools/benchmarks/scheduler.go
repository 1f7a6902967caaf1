// The work of scheduler.cc with goroutines: scheduler WORKLOAD THREADS.
package main

import (
	"fmt"
	"log"
	"os"
	"runtime"
	"strconv"
	"sync"
	"time"
)

const steps = 100_000
const sleepers = 100_000

// Runs body(0) to body(count - 1) as goroutines, and waits for them.
func fan(count int, body func(int)) {
	var group sync.WaitGroup
	group.Add(count)
	for i := range count {
		go func() {
			body(i)
			group.Done()
		}()
	}
	group.Wait()
}

// Each workload gives the number of things that it did.

func reschedule() int {
	tasks := 2 * runtime.GOMAXPROCS(0)
	fan(tasks, func(int) {
		for range steps {
			runtime.Gosched()
		}
	})
	return tasks * steps
}

func pingPong() int {
	ping, pong := make(chan int), make(chan int)
	fan(2, func(side int) {
		for i := range steps {
			if side == 1 {
				pong <- <-ping
			} else if ping <- i; <-pong != i {
				log.Fatal("wrong answer")
			}
		}
	})
	return 2 * steps
}

func spawnAndJoin() int {
	for range steps / 1000 {
		fan(1000, func(int) {})
	}
	return steps
}

func sumTree(parent chan<- int64, first, size int64) {
	if size == 1 {
		parent <- first
		return
	}
	children := make(chan int64, 10)
	for i := range int64(10) {
		go sumTree(children, first+i*(size/10), size/10)
	}
	var sum int64
	for range 10 {
		sum += <-children
	}
	parent <- sum
}

func skynet() int {
	root := make(chan int64, 1)
	sumTree(root, 0, 1_000_000)
	if <-root != 499_999_500_000 {
		log.Fatal("wrong sum")
	}
	return 1_111_111
}

func contendedMutex() int {
	var mutex sync.Mutex
	count := 0
	fan(10, func(int) {
		for range steps / 10 {
			mutex.Lock()
			if count++; count%16 == 0 {
				runtime.Gosched()
			}
			mutex.Unlock()
		}
	})
	return count
}

func manyProducers() int {
	channel := make(chan int, 128)
	fan(101, func(id int) {
		for i := 0; id == 0 && i < steps; i++ {
			<-channel
		}
		for i := 0; id > 0 && i < steps/100; i++ {
			channel <- i
		}
	})
	return steps
}

func firstWaiters() int {
	var started sync.WaitGroup
	started.Add(sleepers)
	fan(sleepers, func(int) {
		started.Done()
		started.Wait()
	})
	return sleepers
}

// Gives nanoseconds per sleep.
func timeSleepers() float64 {
	var started, gate, ended sync.WaitGroup
	started.Add(sleepers)
	gate.Add(1)
	for id := range sleepers {
		ended.Go(func() {
			started.Done()
			gate.Wait()
			for i := range 5 {
				time.Sleep(time.Duration(1+(id+i)%5) * time.Millisecond)
			}
		})
	}
	started.Wait()
	start := time.Now()
	gate.Done()
	ended.Wait()
	return float64(time.Since(start)) / (5 * sleepers)
}

// Gives nanoseconds per thing, over as many runs as fill `least`.
func timeRuns(workload func() int, least time.Duration) float64 {
	start := time.Now()
	items := workload()
	for time.Since(start) < least {
		items += workload()
	}
	return float64(time.Since(start)) / float64(items)
}

func warm(workload func() int) func() float64 {
	return func() float64 {
		workload()
		return timeRuns(workload, 100*time.Millisecond)
	}
}

var workloads = map[string]func() float64{
	"reschedule":    warm(reschedule),
	"ping-pong":     warm(pingPong),
	"spawn":         warm(spawnAndJoin),
	"skynet":        warm(skynet),
	"mutex":         warm(contendedMutex),
	"producers":     warm(manyProducers),
	"sleepers":      timeSleepers,
	"first-waiters": func() float64 { return timeRuns(firstWaiters, 0) },
}

func main() {
	if len(os.Args) != 3 || workloads[os.Args[1]] == nil {
		log.Fatal("usage: scheduler WORKLOAD THREADS")
	}
	threads, err := strconv.Atoi(os.Args[2])
	if err != nil {
		log.Fatal(err)
	}
	runtime.GOMAXPROCS(threads)
	// Off the main goroutine, as in a server.
	result := make(chan float64)
	go func() { result <- workloads[os.Args[1]]() }()
	fmt.Println("ns", <-result)
}
