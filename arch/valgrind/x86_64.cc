#include <cstdint>

#include "arch/valgrind/request.h"

namespace weft::arch {

std::uintptr_t AskValgrind(const ValgrindRequest& request) noexcept {
  std::uintptr_t answer = 0;
  asm volatile(
      ".irp bits, 3, 13, 61, 51\nrolq $\\bits, %%rdi\n.endr\n"
      "xchgq %%rbx, %%rbx"
      : "+d"(answer)
      : "a"(&request)
      : "cc", "memory");
  return answer;
}

}  // namespace weft::arch
