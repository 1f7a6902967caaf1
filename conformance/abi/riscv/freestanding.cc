// The harness over Linux's system calls, for ABIs that have no C library.

#include <cstddef>
#include <cstdint>

#include "conformance/abi/harness.h"

namespace {

enum class Call : std::uint8_t { kWrite = 64, kExit = 93 };

void SystemCall(Call call, std::uintptr_t first, const void* second,
                std::size_t third) {
  register auto a0 asm("a0") = first;
  register auto a1 asm("a1") = second;
  register auto a2 asm("a2") = third;
  register auto a7 asm("a7") = static_cast<std::uintptr_t>(call);
  asm volatile("ecall" : "+r"(a0) : "r"(a1), "r"(a2), "r"(a7) : "memory");
}

}  // namespace

void weft::abi::Print(const char* text) {
  for (; *text; ++text) SystemCall(Call::kWrite, 2, text, 1);
}

void weft::abi::Exit(int status) {
  for (;;) SystemCall(Call::kExit, status, nullptr, 0);
}

// NOLINTBEGIN: the linker and the compiler choose these names.
extern "C" {

extern void (*const __init_array_start[])();
extern void (*const __init_array_end[])();

void _start() {
  for (auto* init = __init_array_start; init != __init_array_end; ++init) {
    (*init)();
  }
  weft::abi::RunAllTests();
  weft::abi::Exit(0);
}

// Volatile, or the compiler would turn each loop into a call to itself.
void* memset(void* to, int value, std::size_t size) {
  while (size--) static_cast<volatile char*>(to)[size] = value;
  return to;
}

void* memcpy(void* to, const void* from, std::size_t size) {
  while (size--) {
    static_cast<volatile char*>(to)[size] =
        static_cast<const char*>(from)[size];
  }
  return to;
}

}  // extern "C"
// NOLINTEND
