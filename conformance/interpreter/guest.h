// Makes the calls of a script's steps and describes what they give back.

#ifndef WEFT_CONFORMANCE_INTERPRETER_GUEST_H_
#define WEFT_CONFORMANCE_INTERPRETER_GUEST_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "conformance/interpreter/guest_memory.h"
#include "conformance/interpreter/library.h"
#include "conformance/script/script.h"
#include "weft/sce_fiber.h"

namespace weft::conformance {

// Its frames own nothing, because a library may drop them.
class Guest {
 public:
  // `entries` holds the entry of each actor.
  Guest(const Script& script, const Library& library,
        std::span<const SceFiberEntry> entries);

  // Tells `where` which of the script's threads the caller is.
  static void BecomeThread(ActorId thread);

  // Any step but return and race. One that passes control comes back only when
  // the caller is resumed; the kind of its outcome is left for the caller.
  Outcome Make(const Step& step);

  // Leaves the library as the script found it.
  void FinalizeAll();

  const GuestMemory& memory() const { return memory_; }

 private:
  struct Arrival {
    int32_t code;
    uint64_t value;
    bool frames_intact = true;
  };

  int32_t SaveOrLoad(Verb verb);
  int32_t Initialize(const Step& step);
  Outcome OptParamInitialize(const Step& step);
  Outcome GetSelf(const Step& step) const;
  Outcome GetInfo(const Step& step) const;
  Outcome GetFramePointer(const Step& step) const;
  Outcome Where() const;
  std::byte* WordAddress(const Step& step) const;
  Outcome PassControl(const Step& step);
  Arrival Descend(const Step& step, uint64_t depth);
  Arrival CallOut(const Step& step);

  const Script& script_;
  const Library& library_;
  std::span<const SceFiberEntry> entries_;
  GuestMemory memory_;
  std::vector<std::byte> saved_state_;
  uint64_t untouched_;  // A value that no step passes.
  // By actor, the frame pointer at its latest call that could pass control.
  std::vector<uint64_t> call_frames_;
};

}  // namespace weft::conformance

#endif  // WEFT_CONFORMANCE_INTERPRETER_GUEST_H_
