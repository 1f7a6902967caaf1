// What a loader finds in a guest's executable: imports to fill, and entries.

#ifndef WEFT_EXAMPLES_EMULATOR_GUEST_PROGRAM_H_
#define WEFT_EXAMPLES_EMULATOR_GUEST_PROGRAM_H_

#include <cstdint>
#include <span>

#include "weft/sce_fiber.h"

namespace game {

struct Import {
  const char* nid;
  void* slot;  // Takes the function's address.
};

std::span<const Import> Imports();

// The program's steps: once, then on each worker thread, then once.
void WEFT_SCE_ABI Start();
void WEFT_SCE_ABI Work();
std::uint64_t WEFT_SCE_ABI Finish();

}  // namespace game

#endif  // WEFT_EXAMPLES_EMULATOR_GUEST_PROGRAM_H_
