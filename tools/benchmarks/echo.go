// The echo server in Go. `echo LOAD ARGUMENTS...` has the load of echo.cc
// time it, which runs this program again with --serve.
package main

import (
	"log"
	"net"
	"os"
	"runtime"
	"strconv"
	"syscall"
	"time"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func echo(peer net.Conn, size int, work time.Duration) {
	defer peer.Close()
	buffer := make([]byte, size)
	for {
		count, err := peer.Read(buffer)
		if work > 0 {
			for start := time.Now(); time.Since(start) < work; {
			}
		}
		if err == nil {
			_, err = peer.Write(buffer[:count])
		}
		if err != nil {
			return
		}
	}
}

func main() {
	if os.Args[1] != "--serve" {
		command := append([]string{os.Args[1], must(os.Executable())}, os.Args[2:]...)
		log.Fatal(syscall.Exec(command[0], command, os.Environ()))
	}
	runtime.GOMAXPROCS(must(strconv.Atoi(os.Args[3])))
	size := must(strconv.Atoi(os.Args[2]))
	work := time.Duration(must(strconv.Atoi(os.Args[4]))) * time.Microsecond
	listener := must(net.FileListener(os.Stdin))
	for {
		go echo(must(listener.Accept()), size, work)
	}
}
