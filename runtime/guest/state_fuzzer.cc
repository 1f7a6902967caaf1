#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <span>
#include <vector>

#include "runtime/guest/state_testing.h"

// The input is tried as it is, and as changes to the sample. Those get a right
// checksum, which a fuzzer would never find.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data,
                                      std::size_t size) {
  const auto input = std::as_bytes(std::span(data, size));
  std::vector<std::byte> state = weft::guest::SampleState();
  for (std::size_t i = 0; i + 2 < size; i += 3) {
    state[(data[i] + 256U * data[i + 1]) % state.size()] = input[i + 2];
  }
  weft::guest::FixChecksum(state);
  if (!weft::guest::ReaderIsSoundOn(input) ||
      !weft::guest::ReaderIsSoundOn(state)) {
    std::abort();
  }
  return 0;
}
