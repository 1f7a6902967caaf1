// What tests and benchmarks of stacks share.

#ifndef WEFT_RUNTIME_STACK_TESTING_H_
#define WEFT_RUNTIME_STACK_TESTING_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <fstream>
#include <iterator>
#include <string>
#include <vector>

#include "weft/stack.h"

namespace weft::test {

// A figure of /proc/self/status that is given in kB, such as "VmSize:".
inline std::int64_t StatusBytes(const std::string& key) {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != key) {
  }
  std::int64_t kilobytes = 0;
  status >> kilobytes;
  return kilobytes * 1024;
}

// The process's own memory, counting its page tables.
inline std::int64_t Footprint() {
  return StatusBytes("RssAnon:") + StatusBytes("VmPTE:");
}

inline std::ptrdiff_t CountMappings() {
  std::ifstream maps("/proc/self/maps");
  return std::count(std::istreambuf_iterator<char>(maps), {}, '\n');
}

// Whether they do so beyond the first few thousand stacks too.
inline bool GuardsTakeMappings() {
  const std::ptrdiff_t before = CountMappings();
  std::vector<Stack> stacks(10'000);
  for (Stack& stack : stacks) stack = Stack(1);
  return CountMappings() > before + std::ssize(stacks);
}

// Calls `innermost` from at least `bytes` deeper in the stack, leaving most of
// each frame untouched.
template <typename Function>
__attribute__((noinline, no_sanitize("address"))) void Descend(
    std::size_t bytes, const Function& innermost) {
  volatile char frame[1000];
  asm volatile("" : : "r"(frame));  // Or Clang keeps only the bytes in use.
  frame[0] = 1;
  if (bytes > sizeof frame) {
    Descend(bytes - sizeof frame, innermost);
  } else {
    innermost();
  }
  frame[1] = frame[0];
}

inline void Descend(std::size_t bytes) {
  Descend(bytes, [] {});
}

inline void Overflow() { Descend(SIZE_MAX); }

}  // namespace weft::test

#endif  // WEFT_RUNTIME_STACK_TESTING_H_
