// The work of placement.cc with goroutines on two threads: placement WORKLOAD.
package main

import (
	"fmt"
	"log"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

var epoch = time.Now()

// Reads only the monotonic clock, as steady_clock does.
func now() time.Duration { return time.Since(epoch) }

func work(length time.Duration) {
	for end := now() + length; now() < end; {
	}
}

func report(start time.Duration, latencies []time.Duration) {
	fmt.Println("ns", float64(now()-start)/float64(len(latencies)))
	slices.Sort(latencies)
	fmt.Println("p50", int64(latencies[len(latencies)*50/100]))
	fmt.Println("p99", int64(latencies[len(latencies)*99/100]))
}

// Starts job(0) to job(count - 1), and waits for their counter to reach zero.
func runJobs(count int, job func(int)) {
	var counter sync.WaitGroup
	counter.Add(count)
	for i := range count {
		go func() {
			job(i)
			counter.Done()
		}()
	}
	counter.Wait()
}

// Only a goroutine that is locked to its thread is sure to be on another one.
func converse(steps int, ownThreads bool) {
	start, messages := now(), 0
	for ; now()-start < 100*time.Millisecond; messages += 2 * steps {
		ping, pong := make(chan int), make(chan int)
		runJobs(2, func(side int) {
			if ownThreads {
				runtime.LockOSThread()
				defer runtime.UnlockOSThread()
			}
			for i := range steps {
				if side == 1 {
					pong <- <-ping
				} else if ping <- i; <-pong != i {
					log.Fatal("wrong answer")
				}
			}
		})
	}
	fmt.Println("ns", float64(now()-start)/float64(messages))
}

func pipeline(stage time.Duration) {
	items := int(100 * time.Millisecond / stage)
	latencies := make([]time.Duration, 0, items)
	start := now()
	first, second := make(chan time.Duration, 16), make(chan time.Duration, 16)
	go func() {
		for range items {
			began := now()
			work(stage)
			first <- began
		}
		close(first)
	}()
	go func() {
		for began := range first {
			work(stage)
			second <- began
		}
		close(second)
	}()
	for began := range second {
		work(stage)
		latencies = append(latencies, now()-began)
	}
	report(start, latencies)
}

func frames() {
	const count = 500
	latencies := make([]time.Duration, 0, count)
	system := func(int) {
		work(5 * time.Microsecond)
		runJobs(16, func(job int) { work(time.Duration(500 * (1 + job%4))) })
		work(5 * time.Microsecond)
	}
	start := now()
	for range count {
		began := now()
		for range 3 {
			runJobs(8, system)
		}
		latencies = append(latencies, now()-began)
	}
	report(start, latencies)
}

func requests() {
	const clients, count = 8, 400
	latencies := make([]time.Duration, 0, clients*count)
	var mutex sync.Mutex
	var isOver atomic.Bool
	go func() {
		for ; !isOver.Load(); work(50 * time.Millisecond) {
			time.Sleep(time.Millisecond)
		}
	}()
	start := now()
	runJobs(clients, func(int) {
		requests, replies := make(chan int), make(chan int)
		go func() {
			for request := range requests {
				work(5 * time.Microsecond)
				replies <- request
			}
		}()
		for i := range count {
			due := now() + time.Millisecond
			time.Sleep(time.Millisecond)
			requests <- i
			<-replies
			latency := now() - due
			mutex.Lock()
			latencies = append(latencies, latency)
			mutex.Unlock()
		}
		close(requests)
	})
	report(start, latencies)
	isOver.Store(true)
}

var workloads = map[string]func(){
	"conversation": func() { converse(100_000, false) },
	"crossing":     func() { converse(5_000, true) },
	"pipeline-1":   func() { pipeline(time.Microsecond) },
	"pipeline-20":  func() { pipeline(20 * time.Microsecond) },
	"frames":       frames,
	"requests":     requests,
}

func main() {
	if len(os.Args) != 2 || workloads[os.Args[1]] == nil {
		log.Fatal("usage: placement WORKLOAD")
	}
	runtime.GOMAXPROCS(2)
	// Off the main goroutine, as in a server.
	runJobs(1, func(int) { workloads[os.Args[1]]() })
}
