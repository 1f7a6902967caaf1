// The implementation under test, as the addresses of its exports.

#ifndef WEFT_CONFORMANCE_INTERPRETER_LIBRARY_H_
#define WEFT_CONFORMANCE_INTERPRETER_LIBRARY_H_

#include <array>
#include <cstddef>
#include <functional>
#include <string>

#include "conformance/script/script.h"
#include "conformance/script/vocabulary.h"

namespace weft::conformance {

class Library {
 public:
  // `find` gives the address of an export, or null.
  explicit Library(const std::function<void*(const std::string&)>& find) {
    for (size_t i = 0; i < kExportCount; ++i) {
      exports_[i] = find(std::string(Verbs()[i].export_name));
    }
    void*& frame_call = exports_[Index(Verb::kGetThreadFramePointerAddress)];
    // Emulators use both spellings of this one.
    if (!frame_call) frame_call = find("sceFiberGetThreadFramePointerAddress");
  }

  bool CanMake(Verb verb) const {
    if (verb == Verb::kRace) {
      return CanMake(Verb::kRun) && CanMake(Verb::kReturnToThread);
    }
    return Index(verb) >= kExportCount || exports_[Index(verb)] != nullptr;
  }

  template <typename Pointer>
  Pointer Get(Verb verb) const {
    return reinterpret_cast<Pointer>(exports_[Index(verb)]);
  }

 private:
  static size_t Index(Verb verb) { return static_cast<size_t>(verb); }

  std::array<void*, kExportCount> exports_;
};

}  // namespace weft::conformance

#endif  // WEFT_CONFORMANCE_INTERPRETER_LIBRARY_H_
