#include <cstdint>

#include "arch/valgrind/request.h"

namespace weft::arch {

std::uintptr_t AskValgrind(const ValgrindRequest& request) noexcept {
  register std::uintptr_t answer asm("x3") = 0;
  register const ValgrindRequest* question asm("x4") = &request;
  asm volatile(
      ".irp bits, 3, 13, 51, 61\nror x12, x12, #\\bits\n.endr\n"
      "orr x10, x10, x10"
      : "+r"(answer)
      : "r"(question)
      : "memory");
  return answer;
}

}  // namespace weft::arch
