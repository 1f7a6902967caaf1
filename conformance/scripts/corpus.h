// The scripts of this folder, built into a program.

#ifndef WEFT_CONFORMANCE_SCRIPTS_CORPUS_H_
#define WEFT_CONFORMANCE_SCRIPTS_CORPUS_H_

#include <string_view>

namespace weft::conformance {

struct CorpusScript {
  std::string_view file;  // Such as "run/resumes.weft".
  std::string_view text;
};

inline constexpr CorpusScript kCorpus[] = {
#include "conformance/scripts/corpus.inc"
};

}  // namespace weft::conformance

#endif  // WEFT_CONFORMANCE_SCRIPTS_CORPUS_H_
