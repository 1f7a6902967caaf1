// Files and sockets. Every connection stays on the loopback interface.

#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstddef>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "tools/benchmarks/sweep/sweep.h"
#include "weft/address.h"
#include "weft/file.h"
#include "weft/net.h"
#include "weft/scheduler.h"

namespace weft::benchmarks {
namespace {

void TimeFiles(Sweep& sweep) {
  constexpr std::size_t kBlocks = 256, kBlockSize = 4096;
  const auto path = std::filesystem::temp_directory_path() /
                    ("weft-sweep-" + std::to_string(getpid()));
  File file = File::Open(path, FileMode::kCreateNew).value();
  sweep.Each("File: Open, Close",
             [&](std::size_t) { Expect(File::Open(path).has_value()); });
  std::filesystem::remove(path);

  file.WriteAt(0, std::vector<std::byte>(kBlocks * kBlockSize)).value();
  std::vector<std::byte> block(kBlockSize);
  sweep.Each("File: ReadAt of 4 KiB, cached", [&](std::size_t i) {
    Expect(file.ReadAt(i % kBlocks * kBlockSize, block) == kBlockSize);
  });
  sweep.Each("File: WriteAt of 4 KiB", [&](std::size_t i) {
    Expect(file.WriteAt(i % kBlocks * kBlockSize, block) == kBlockSize);
  });
  sweep.Each("File: Resize, Size", [&](std::size_t i) {
    Expect(file.Resize(i) && file.Size() == i);
  });
  sweep.Each("File: Sync, unchanged",
             [&](std::size_t) { file.Sync().value(); });
}

void TimeTcp(Sweep& sweep) {
  Listener listener("127.0.0.1", 0);
  const Address address = listener.LocalAddress().value();
  sweep.Each("TCP: Connect, Accept, Close", [&](std::size_t) {
    Socket client = Socket::Connect(address).value();
    const Socket server = listener.Accept().value();
    // Leaves no port in TIME_WAIT.
    const linger reset = {.l_onoff = 1, .l_linger = 0};
    client.SetOption(SOL_SOCKET, SO_LINGER, std::as_bytes(std::span(&reset, 1)))
        .value();
    client.Close();
  });

  Socket client = Socket::Connect(address).value();
  Socket server = listener.Accept().value();
  std::array<std::byte, 64> bytes = {};
  sweep.Each("TCP: WriteAll of two pieces, ReadAll", [&](std::size_t) {
    const std::span<const std::byte> half = std::span(bytes).first(32);
    Expect(client.WriteAll({half, half}) && server.ReadAll(bytes) == 64);
  });
  Task<> echo = Scheduler::Current()->Spawn([&] {
    std::array<std::byte, 64> request;
    while (server.ReadAll(request) == 64) server.WriteAll(request).value();
  });
  sweep.Each("TCP: 64 bytes to another task and back", [&](std::size_t) {
    Expect(client.WriteAll(bytes) && client.ReadAll(bytes) == 64);
  });
  client.Close();
  echo.Join();
}

void TimeOthers(Sweep& sweep) {
  std::array<std::byte, 64> bytes = {};
  auto pipe = Socket::Pipe().value();
  sweep.Each("Pipe: Write, Read", [&](std::size_t) {
    Expect(pipe.second.Write(bytes) == 64 && pipe.first.Read(bytes) == 64);
  });
  UdpSocket udp("127.0.0.1", 0);
  const Address address = udp.LocalAddress().value();
  sweep.Each("UDP: SendTo, ReceiveFrom", [&](std::size_t) {
    Expect(udp.SendTo(bytes, address) && udp.ReceiveFrom(bytes));
  });
  sweep.Each("Address: Parse, ToString", [](std::size_t i) {
    Keep(Address::Parse("::1", static_cast<int>(i % 65536))->ToString().size());
  });
}

}  // namespace

void TimeFilesAndSockets(Sweep& sweep) {
  TimeFiles(sweep);
  TimeTcp(sweep);
  TimeOthers(sweep);
}

}  // namespace weft::benchmarks
