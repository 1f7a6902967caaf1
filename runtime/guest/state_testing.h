// Saved states for tests. It follows docs/save-states.md, and shares no code
// with the library.

#ifndef WEFT_RUNTIME_GUEST_STATE_TESTING_H_
#define WEFT_RUNTIME_GUEST_STATE_TESTING_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <system_error>
#include <vector>

#include "weft/guest_machine.h"

namespace weft::guest {

inline void SetWord(std::span<std::byte> bytes, std::size_t index,
                    std::uint64_t word) {
  for (std::size_t i = 0; i < 8; ++i) {
    bytes[8 * index + i] = static_cast<std::byte>(word >> 8 * i);
  }
}

inline std::uint64_t GetWord(std::span<const std::byte> bytes,
                             std::size_t index) {
  std::uint64_t word = 0;
  for (std::size_t i = 0; i < 8; ++i) {
    word |= static_cast<std::uint64_t>(bytes[8 * index + i]) << 8 * i;
  }
  return word;
}

inline void FixChecksum(std::span<std::byte> state) {
  if (state.size() < 8) return;
  const std::size_t last = state.size() / 8 - 1;
  std::uint64_t sum = 0;
  for (std::size_t i = 0; i < last; ++i) {
    sum ^= GetWord(state, i);
    sum = (sum ^ sum >> 30) * 0xbf58476d1ce4e5b9;
    sum = (sum ^ sum >> 27) * 0x94d049bb133111eb;
    sum ^= sum >> 31;
  }
  SetWord(state, last, sum);
}

// `state` with one word replaced, and a checksum to match.
inline std::vector<std::byte> WithWord(std::vector<std::byte> state,
                                       std::size_t index, std::uint64_t word) {
  SetWord(state, index, word);
  FixChecksum(state);
  return state;
}

// A Machine's state of format 1, which every later release must load.
inline std::vector<std::byte> SampleState() {
  constexpr std::uint64_t kWords[] = {
#include "runtime/guest/sample_state.inc"
  };
  std::vector<std::byte> state(sizeof kWords);
  for (std::size_t i = 0; i < state.size() / 8; ++i) {
    SetWord(state, i, kWords[i]);
  }
  return state;
}

// Every address can be read and written, and holds nothing.
struct AnyMemory {
  static bool Read(std::uint64_t /*address*/, std::span<std::byte> out) {
    for (std::byte& byte : out) byte = std::byte{0};
    return true;
  }
  static bool Write(std::uint64_t /*address*/,
                    std::span<const std::byte> /*in*/) {
    return true;
  }
};

// What must hold for any bytes given to the reader: they are refused and
// nothing changes, or they load into a machine that can be saved and used.
inline bool ReaderIsSoundOn(std::span<const std::byte> bytes) {
  AnyMemory memory;
  Machine machine(memory, 0);
  const std::vector<std::byte> before = machine.SaveState();
  std::error_code error;
  machine.LoadState(bytes, error);
  const std::vector<std::byte> after = machine.SaveState();
  if (error) return after == before;
  machine.LoadState(after);
  if (after.size() != bytes.size() || machine.SaveState() != after)
    return false;
  for (const WeftSceMachineFiber& fiber : machine.ListFibers()) {
    Registers registers = {};
    registers.rdi = fiber.address;
    const int run = Machine::FindExport("sceFiberRun");
    if (machine.Call(0, run, registers).outcome != WEFT_SCE_CONTINUE) {
      return false;
    }
  }
  return true;
}

}  // namespace weft::guest

#endif  // WEFT_RUNTIME_GUEST_STATE_TESTING_H_
