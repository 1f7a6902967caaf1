// Times an echo server over 10,000 loopback connections: the program that is
// given, or else the same server in Go. Server and load have a thread each.
package main

import (
	"bytes"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"time"
)

const connections = 10_000
const rounds = 10

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func echo(peer net.Conn) {
	defer peer.Close()
	buffer := make([]byte, 1024)
	for {
		size, err := peer.Read(buffer)
		if err == nil {
			_, err = peer.Write(buffer[:size])
		}
		if err != nil {
			return
		}
	}
}

// As examples/scheduler/echo_server.cc.
func serve() {
	listener := must(net.Listen("tcp4", "127.0.0.1:0"))
	fmt.Println(listener.Addr().(*net.TCPAddr).Port)
	go func() {
		for {
			go echo(must(listener.Accept()))
		}
	}()
	must(io.Copy(io.Discard, os.Stdin))
}

func talk(peers []net.Conn, count int) {
	var group sync.WaitGroup
	for id, peer := range peers {
		group.Go(func() {
			sent, got := fmt.Appendf(nil, "%64d", id), make([]byte, 64)
			for range count {
				must(peer.Write(sent))
				must(io.ReadFull(peer, got))
				if !bytes.Equal(sent, got) {
					log.Fatal("wrong echo")
				}
			}
		})
	}
	group.Wait()
}

func main() {
	runtime.GOMAXPROCS(1)
	server := exec.Command(must(os.Executable()), "--serve")
	if len(os.Args) > 1 && os.Args[1] == "--serve" {
		serve()
		return
	} else if len(os.Args) > 1 {
		server = exec.Command(os.Args[1], "1")
	}
	server.Stderr = os.Stderr
	input, output := must(server.StdinPipe()), must(server.StdoutPipe())
	must(0, server.Start())
	var port int
	must(fmt.Fscan(output, &port))

	peers := make([]net.Conn, connections)
	for i := range peers {
		peers[i] = must(net.Dial("tcp4", fmt.Sprint("127.0.0.1:", port)))
		// Leaves no port in TIME_WAIT for the next run.
		must(0, peers[i].(*net.TCPConn).SetLinger(0))
	}
	talk(peers, 1)
	start := time.Now()
	talk(peers, rounds)
	fmt.Println("ns", float64(time.Since(start))/(connections*rounds))

	for _, peer := range peers {
		peer.Close()
	}
	input.Close()
	must(0, server.Wait())
	// All that the server used, with accepting and closing.
	used := server.ProcessState.UserTime() + server.ProcessState.SystemTime()
	fmt.Println("cpu_ns", float64(used)/(connections*(rounds+1)))
}
