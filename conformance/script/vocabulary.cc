#include "conformance/script/vocabulary.h"

#include <cstddef>
#include <cstdint>
#include <vector>

#include "conformance/script/script.h"

namespace weft::conformance {

const std::vector<VerbSyntax>& Verbs() {
  using enum Key;
  static const auto& verbs = *new std::vector<VerbSyntax>{
      {"Initialize",
       "_sceFiberInitializeImpl",
       {{kFiber}, {kName, kEntry, kArg, kContext, kSize, kOption, kVersion}}},
      {"InitializeWithInternalOption",
       "_sceFiberInitializeWithInternalOptionImpl",
       {{kFiber},
        {kName, kEntry, kArg, kContext, kSize, kOption, kFlags, kVersion}}},
      {"OptParamInitialize",
       "sceFiberOptParamInitialize",
       {{}, {kOut}},
       {kTag, kRest}},
      {"Finalize", "sceFiberFinalize", {{kFiber}}},
      {"Run", "sceFiberRun", {{kFiber, kValue}, {kOut, kDepth}}},
      {"Switch", "sceFiberSwitch", {{kFiber, kValue}, {kOut, kDepth}}},
      {"ReturnToThread", "sceFiberReturnToThread", {{kValue}, {kOut, kDepth}}},
      {"GetSelf", "sceFiberGetSelf", {{}, {kOut}}, {kSelf}},
      {"AttachContextAndRun",
       "_sceFiberAttachContextAndRun",
       {{kFiber, kValue}, {kContext, kSize, kOut, kDepth}}},
      {"AttachContextAndSwitch",
       "_sceFiberAttachContextAndSwitch",
       {{kFiber, kValue}, {kContext, kSize, kOut, kDepth}}},
      {"GetInfo",
       "sceFiberGetInfo",
       {{kFiber}, {kSize, kOut}},
       {kName, kEntry, kArg, kContext, kSize, kMargin}},
      {"Rename", "sceFiberRename", {{kFiber, kName}}},
      {"StartContextSizeCheck",
       "sceFiberStartContextSizeCheck",
       {{}, {kFlags}}},
      {"StopContextSizeCheck", "sceFiberStopContextSizeCheck"},
      {"GetThreadFramePointerAddress",
       "_sceFiberGetThreadFramePointerAddress",
       {{}, {kOut}},
       {kFrame}},
      {"return", ""},
      {"where", "", {}, {kThread, kStack}},
      {"peek", "", {{kFiber, kRegion, kOffset}}, {kWord}},
      {"poke", "", {{kFiber, kRegion, kOffset, kWord}}},
      {"round", "", {{kRounding}}},
      {"float", "", {}, {kRounding, kDenormals}},
      {"race", "", {{kFiber, kThread, kRounds}}, {kWinners}},
      {"save", ""},
      {"load", ""},
  };
  return verbs;
}

const VerbSyntax& SyntaxOf(Verb verb) {
  return Verbs()[static_cast<size_t>(verb)];
}

const KeySyntax& SyntaxOf(Key key) {
  using enum Word;
  using enum KeySyntax::Takes;
  static const auto& keys = *new std::vector<KeySyntax>{
      {"fiber", kAddress, {kNull}, 7},
      {"value", kNumber},
      {"name", kText, {kNull}},
      {"entry", kFiber, {kNull}},
      {"arg", kNumber},
      {"context", kAddress, {kNull}, 15},
      {"size", kNumber, {}, kMaxContextSize},
      {"margin", kNumber, {kNone, kPartial}},
      {"option", kWordsOnly, {kNull, kGiven, kMisaligned}},
      {"flags", kNumber, {}, UINT32_MAX},
      {"version", kNumber, {}, UINT32_MAX},
      {"out", kWordsOnly, {kNull, kMisaligned}},
      {"depth", kNumber, {}, kMaxDepth},
      {"self", kFiber, {kNull}},
      {"frame", kThread},
      {"thread", kThread},
      {"stack", kFiber, {kNone}},
      {"region", kWordsOnly, {kContext, kObject}},
      {"offset", kNumber, {}, kMaxOffset},
      {"word", kNumber},
      {"tag", kNumber, {}, UINT32_MAX},
      {"rest", kWordsOnly, {kZero, kKept}},
      {"rounding", kWordsOnly, {kNearest, kUp, kDown, kZero}},
      {"denormals", kWordsOnly, {kKept, kFlushed}},
      {"rounds", kNumber, {}, kMaxRaceRounds},
      {"winners", kNumber, {}, 2},
      {"cause", kWordsOnly, {kEntryReturned, kOverflow}},
  };
  return keys[static_cast<size_t>(key)];
}

}  // namespace weft::conformance
