#include <cstddef>
#include <cstdint>
#include <cstdlib>

#include "conformance/script/fuzz_target.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (!weft::conformance::ParserIsSoundOn(
          {reinterpret_cast<const char*>(data), size})) {
    std::abort();
  }
  return 0;
}
