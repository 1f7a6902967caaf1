// The program and the shared libraries that are loaded into it.

#ifndef WEFT_RUNTIME_BASE_MODULES_H_
#define WEFT_RUNTIME_BASE_MODULES_H_

namespace weft::internal::os {

// Keeps the library that contains Weft loaded until the process ends.
void PinModule() noexcept;

// Calls the function of each note of arch/copy_note.h with `argument`, and
// gives the largest result. Zero on a system without such notes.
int AskCopies(const void* argument) noexcept;

}  // namespace weft::internal::os

#endif  // WEFT_RUNTIME_BASE_MODULES_H_
