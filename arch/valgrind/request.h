// Valgrind's client requests: instructions that do nothing on a real CPU.
// Their encodings are part of Valgrind's stable interface.

#ifndef WEFT_ARCH_VALGRIND_REQUEST_H_
#define WEFT_ARCH_VALGRIND_REQUEST_H_

#include <cstdint>

namespace weft::arch {

struct ValgrindRequest {
  std::uintptr_t code;
  std::uintptr_t arguments[5];
};

// Zero outside Valgrind.
std::uintptr_t AskValgrind(const ValgrindRequest& request) noexcept;

}  // namespace weft::arch

#endif  // WEFT_ARCH_VALGRIND_REQUEST_H_
