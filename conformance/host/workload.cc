// Uses each layer once, for tools_test.py to run under other people's tools.
//
//   workload             does the work, and prints "done"
//   workload libunwind   also walks each stack with libunwind
//   workload overflow    then overflows a fiber

#include <dlfcn.h>
#include <unistd.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <span>
#include <string_view>
#include <vector>

#include "runtime/stack/testing.h"
#include "weft/blocking.h"
#include "weft/channel.h"
#include "weft/context.h"
#include "weft/fiber.h"
#include "weft/file.h"
#include "weft/guest.h"
#include "weft/io.h"
#include "weft/net.h"
#include "weft/sce_fiber.h"
#include "weft/scheduler.h"
#include "weft/stack.h"

namespace {

using namespace std::chrono_literals;

int (*walk)(void** frames, int most) = nullptr;

}  // namespace

// The tools must name this function. Gives the depth that libunwind sees.
extern "C" __attribute__((noinline)) int Allocate() {
  void* volatile block = std::malloc(4096);
  std::free(block);
  void* frames[64];
  // The second walk takes libunwind's cached path.
  return walk && walk(frames, 64) ? walk(frames, 64) : 0;
}

namespace {

void RunFibers() {
  const int thread_depth = Allocate();
  const auto require_resumer = [&] {
    if (walk && Allocate() <= thread_depth) std::abort();
  };
  // More than have mappings of their own.
  std::vector<weft::Fiber> fibers(5000);
  for (weft::Fiber& fiber : fibers) {
    fiber = weft::Fiber([&] {
      Allocate();
      require_resumer();
      weft::this_fiber::Suspend();
    });
    fiber.Resume();
  }
  fibers.back().Hibernate();
  if (fibers.front().StackHighWater() == 0) std::abort();
  for (weft::Fiber& fiber : fibers) fiber.Resume();
  weft::Stack stack(weft::Stack::kDefaultSize);
  weft::CallOnStack(stack, require_resumer);
}

void RunTasks() {
  int ends[2];
  if (pipe(ends) != 0) std::abort();
  weft::Channel<int> channel;
  weft::Scheduler pool;
  auto reader = pool.Spawn([&] { return weft::WaitReadable(ends[0]); });
  for (int i = 0; i < 100; ++i) {
    pool.Spawn([&] {
      Allocate();
      weft::this_fiber::SleepFor(1ms);
      channel.Send(weft::RunBlocking(Allocate));
    });
  }
  for (int i = 0; i < 100; ++i) channel.Receive();
  static_cast<void>(weft::WaitReadable(ends[0], 1ms));
  close(ends[1]);
  static_cast<void>(reader.Join());
}

// Enough connections at once for a batch of io_uring.
void RunSockets() {
  weft::Listener listener("127.0.0.1", 0);
  weft::Scheduler pool({.threads = 1});
  for (int i = 0; i < 16; ++i) {
    pool.Spawn([&] {
      weft::Socket peer = listener.Accept().value();
      for (std::byte byte[1]; peer.Read(byte) == 1;) peer.Write(byte).value();
    });
    pool.Spawn([&] {
      auto socket = weft::Socket::Connect("127.0.0.1", listener.port());
      std::byte byte[1] = {};
      const std::span<const std::byte> pieces[] = {byte};
      for (int round = 0; round < 10; ++round) {
        socket->WriteAll(pieces).value();
        socket->Read(byte).value();
      }
      socket->PeerAddress().value();
      socket->ShutdownWrite().value();
    });
  }
  pool.Spawn([] {
    std::byte byte[1] = {};
    weft::UdpSocket udp("127.0.0.1", 0);
    udp.SendTo(byte, *udp.LocalAddress()).value();
    udp.ReceiveFrom(byte).value();
    weft::Socket::Pair().value();
    weft::Socket writer = weft::Socket::Pipe().value().second;
    writer.Write(byte);

    char path[] = "/tmp/weft-XXXXXX";
    weft::File file = weft::File::Adopt(mkstemp(path)).value();
    unlink(path);
    file.Resize(1).value();
    file.WriteAt(0, byte).value();
    file.Sync().value();
    file.ReadAt(0, byte).value();
  });
}

void WEFT_SCE_ABI GuestEntry(std::uint64_t, std::uint64_t) {
  weft::guest::CallOnHostStack([] { Allocate(); });
  sceFiberReturnToThread(0, nullptr);
}

void RunGuest() {
  alignas(16) static std::byte context[256 << 10];
  static SceFiber fiber;
  if (_sceFiberInitializeImpl(&fiber, "guest", GuestEntry, 0, context,
                              sizeof context, nullptr, 0) != 0 ||
      sceFiberRun(&fiber, 0, nullptr) != 0 || sceFiberFinalize(&fiber) != 0) {
    std::abort();
  }
}

}  // namespace

int main(int count, char** arguments) {
  const std::string_view mode = count > 1 ? arguments[1] : "";
  if (mode == "libunwind") {
    void* library = dlopen("libunwind.so.8", RTLD_NOW);
    if (!library) return std::puts(dlerror()), 1;
    walk = reinterpret_cast<decltype(walk)>(dlsym(library, "unw_backtrace"));
  }
  // Tells a trace where the dynamic linker's calls end.
  static_cast<void>(getppid());
  RunFibers();
  RunTasks();
  RunSockets();
  RunGuest();
  weft::TrimStackPool();
  if (mode == "overflow") weft::Fiber(weft::test::Overflow).Resume();
  std::puts("done");
}
