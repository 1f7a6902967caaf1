// The host side of a small emulator: it resolves a guest's imports by NID, and
// runs the guest's job system on four threads.

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <iostream>
#include <map>
#include <mutex>
#include <string_view>
#include <thread>
#include <vector>

#include "examples/emulator/guest_program.h"
#include "weft/guest.h"
#include "weft/sce_fiber.h"

namespace {

constexpr std::uint64_t kExpectedTotal = 8000 * 8001 / 2;

struct Worker {
  int number;
};

// A system call that the host implements. The guest's context is 10 KiB, which
// host code such as iostreams may overflow.
void WEFT_SCE_ABI Report(std::uint64_t job, std::uint64_t sum) {
  weft::guest::CallOnHostStack([=] {
    static std::mutex output;
    const std::lock_guard lock(output);
    const auto& worker = *static_cast<Worker*>(weft::guest::ThreadData());
    std::cout << "job " << job << " ends on worker " << worker.number
              << " with " << sum << "\n";
  });
}

// Off any fiber, as here, this is a plain call. It still keeps C++ out of a
// System V function, in which MinGW's GCC cannot handle exceptions.
void WEFT_SCE_ABI YieldThread() {
  weft::guest::CallOnHostStack([] { std::this_thread::yield(); });
}

bool Link() {
  std::map<std::string_view, void*> by_nid = {
      {"demo-report", reinterpret_cast<void*>(Report)},
      {"demo-yield", reinterpret_cast<void*>(YieldThread)}};
  for (const auto* row = weft_sce_fiber_exports(); row->name; ++row) {
    by_nid[row->nid] = row->address;
  }
  for (const game::Import& import : game::Imports()) {
    const auto found = by_nid.find(import.nid);
    if (found == by_nid.end()) {
      std::cerr << "unresolved import " << import.nid << "\n";
      return false;
    }
    std::memcpy(import.slot, &found->second, sizeof(void*));
  }
  return true;
}

}  // namespace

int main() {
  if (!Link()) return EXIT_FAILURE;
  game::Start();
  std::vector<std::thread> threads;
  for (int number = 1; number <= 4; ++number) {
    threads.emplace_back([number] {
      Worker worker = {number};
      weft::guest::SetThreadData(&worker);
      game::Work();
    });
  }
  for (std::thread& thread : threads) thread.join();
  const std::uint64_t total = game::Finish();
  std::cout << "total " << total << "\n";
  return total == kExpectedTotal ? EXIT_SUCCESS : EXIT_FAILURE;
}
