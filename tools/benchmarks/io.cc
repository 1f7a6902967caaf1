// Reading a file that the system has in its cache.

#include <benchmark/benchmark.h>
#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "weft/file.h"
#include "weft/scheduler.h"

namespace {

constexpr std::size_t kFileSize = 4 << 20;

// Both sides run as a task, and go through the file piece by piece.
template <typename Read>
void TimeReads(benchmark::State& state, Read read) {
  const auto path = std::filesystem::temp_directory_path() /
                    ("weft-benchmark-" + std::to_string(getpid()));
  weft::File file = weft::File::Open(path, weft::FileMode::kCreateNew).value();
  std::filesystem::remove(path);
  file.WriteAt(0, std::vector<std::byte>(kFileSize)).value();
  const int descriptor = file.descriptor();
  weft::Scheduler pool({.threads = 1});
  const auto body = [&] {
    std::vector<std::byte> buffer(state.range(0));
    std::uint64_t offset = 0;
    for (auto _ : state) {
      if (read(file, descriptor, offset, buffer) != buffer.size()) {
        return state.SkipWithError("a short read");
      }
      offset = (offset + buffer.size()) % kFileSize;
    }
  };
  pool.Spawn(body).Join();
}

void ReadAt(benchmark::State& state) {
  TimeReads(state, [](weft::File& file, int, std::uint64_t offset,
                      std::span<std::byte> buffer) {
    return file.ReadAt(offset, buffer).value_or(0);
  });
}

void Pread(benchmark::State& state) {
  TimeReads(state,
            [](weft::File&, int descriptor, std::uint64_t offset,
               std::span<std::byte> buffer) -> std::size_t {
              return pread(descriptor, buffer.data(), buffer.size(),
                           static_cast<off_t>(offset));
            });
}

BENCHMARK(ReadAt)->Arg(64)->Arg(4 << 10)->Arg(1 << 20)->UseRealTime();
BENCHMARK(Pread)->Arg(64)->Arg(4 << 10)->Arg(1 << 20)->UseRealTime();

}  // namespace
