// A guest for tests of Machine: flat memory, and CPUs that only make calls.

#ifndef WEFT_RUNTIME_GUEST_MACHINE_TESTING_H_
#define WEFT_RUNTIME_GUEST_MACHINE_TESTING_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <span>
#include <vector>

#include "runtime/guest/state_testing.h"
#include "weft/guest_machine.h"

namespace weft::guest {

// Above what a 32-bit host can point at.
inline constexpr std::uint64_t kBase = 0x7f0000000000;
inline constexpr std::uint64_t kEntry = 0x400000;
inline constexpr std::uint64_t kEntryReturn = 0xdead0000;

class FlatMemory {
 public:
  explicit FlatMemory(std::size_t size = 64 << 10) : bytes_(size) {}

  bool Read(std::uint64_t address, std::span<std::byte> out) {
    const std::span<std::byte> found = At(address, out.size());
    std::ranges::copy(found, out.begin());
    return !found.empty();
  }
  bool Write(std::uint64_t address, std::span<const std::byte> in) {
    if (address < protected_page_ + 0x1000 &&
        address + in.size() > protected_page_)
      return false;
    const std::span<std::byte> found = At(address, in.size());
    std::ranges::copy(in.first(found.size()), found.begin());
    return !found.empty();
  }

  // Makes one page read-only, in place of the last. 0 stands for none.
  void Protect(std::uint64_t page) { protected_page_ = page; }

  std::uint64_t Get(std::uint64_t address) {
    return GetWord(At(address, 8), 0);
  }
  void Set(std::uint64_t address, std::uint64_t word) {
    SetWord(At(address, 8), 0, word);
  }

 private:
  std::span<std::byte> At(std::uint64_t address, std::size_t size) {
    if (address - kBase > bytes_.size() - size) return {};
    return std::span(bytes_).subspan(address - kBase, size);
  }

  std::vector<std::byte> bytes_;
  std::uint64_t protected_page_ = 0;
};

struct TestCpu {
  // Calls an export from `call_site`, as a call instruction would.
  CallResult Try(const char* name, std::initializer_list<std::uint64_t> given,
                 std::uint64_t call_site = 0x401000) {
    std::uint64_t values[6] = {};
    std::ranges::copy(given, values);
    Registers next = registers;
    std::uint64_t* const in[] = {&next.rdi, &next.rsi, &next.rdx,
                                 &next.rcx, &next.r8,  &next.r9};
    for (std::size_t i = 0; i < std::size(in); ++i) *in[i] = values[i];
    next.rsp -= 8;
    memory.Set(next.rsp, call_site);
    const CallResult result =
        machine.Call(thread, Machine::FindExport(name), next);
    if (result.outcome == WEFT_SCE_CONTINUE) registers = next;
    return result;
  }

  // Gives rax, or 1 if the call was not made.
  std::int32_t Call(const char* name,
                    std::initializer_list<std::uint64_t> given,
                    std::uint64_t call_site = 0x401000) {
    return Try(name, given, call_site).outcome == WEFT_SCE_CONTINUE
               ? static_cast<std::int32_t>(registers.rax)
               : 1;
  }

  // The stack arguments are the zeros that lie above a thread's stack pointer,
  // and the name is the empty one at the start of memory.
  std::int32_t Initialize(std::uint64_t fiber, std::uint64_t context,
                          std::uint64_t size) {
    return Call("_sceFiberInitializeImpl",
                {fiber, kBase, kEntry, fiber, context, size});
  }

  Machine& machine;
  FlatMemory& memory;
  std::uint64_t thread;
  Registers registers;
};

inline TestCpu NewCpu(Machine& machine, FlatMemory& memory,
                      std::uint64_t thread = 0) {
  TestCpu cpu = {machine, memory, thread, {}};
  cpu.registers.rsp = kBase + 0x1000 + 0x200 * thread;
  return cpu;
}

}  // namespace weft::guest

#endif  // WEFT_RUNTIME_GUEST_MACHINE_TESTING_H_
