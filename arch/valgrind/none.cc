#include <cstdint>

#include "arch/valgrind/request.h"

namespace weft::arch {

std::uintptr_t AskValgrind(const ValgrindRequest&) noexcept { return 0; }

}  // namespace weft::arch
