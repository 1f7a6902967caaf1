// A script: guest calls in the order they happen, each with its outcome.
// docs/conformance.md defines the text form.

#ifndef WEFT_CONFORMANCE_SCRIPT_SCRIPT_H_
#define WEFT_CONFORMANCE_SCRIPT_SCRIPT_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace weft::conformance {

// Raised when scripts can say something new. Every earlier version stays
// readable. Version 2 added save, load and `resumes any`.
inline constexpr uint64_t kFormatVersion = 2;

inline constexpr size_t kMaxScriptBytes = 1 << 20;
inline constexpr size_t kMaxSteps = 10000;
inline constexpr size_t kMaxFibers = 128;
inline constexpr size_t kMaxThreads = 8;  // Including main.
inline constexpr size_t kMaxActorName = 31;
inline constexpr size_t kMaxText = 63;
inline constexpr uint64_t kMaxContextSize = 1 << 20;
inline constexpr uint64_t kMaxDepth = 16;
inline constexpr uint64_t kMaxOffset = 248;
inline constexpr uint64_t kMaxRaceRounds = 100000;

inline constexpr uint64_t kDefaultContextSize = 64 << 10;
// The interpreter's own frames run on a started fiber's context.
inline constexpr uint64_t kMinRunningContextSize = 16 << 10;

// A size of 0 is the thread's own stack.
constexpr bool HasRoomToRun(uint64_t context_size) {
  return context_size == 0 || context_size >= kMinRunningContextSize;
}

// An index into Script::actors.
using ActorId = int;
inline constexpr ActorId kMainThread = 0;
inline constexpr ActorId kNoActor = -1;

struct Actor {
  std::string name;
  bool is_thread = false;
};

enum class Verb : uint8_t {
  // The library's exports.
  kInitialize,
  kInitializeWithInternalOption,
  kOptParamInitialize,
  kFinalize,
  kRun,
  kSwitch,
  kReturnToThread,
  kGetSelf,
  kAttachContextAndRun,
  kAttachContextAndSwitch,
  kGetInfo,
  kRename,
  kStartContextSizeCheck,
  kStopContextSizeCheck,
  kGetThreadFramePointerAddress,
  // What else guest code does.
  kReturn,
  kWhere,
  kPeek,
  kPoke,
  kRound,
  kFloat,
  kRace,
  // What the host does.
  kSave,
  kLoad,
};
inline constexpr size_t kExportCount = static_cast<size_t>(Verb::kReturn);

// Names an argument of a call or a part of an outcome, in printing order.
enum class Key : uint8_t {
  kFiber,
  kValue,
  kName,
  kEntry,
  kArg,
  kContext,
  kSize,
  kMargin,
  kOption,
  kFlags,
  kVersion,
  kOut,
  kDepth,
  kSelf,
  kFrame,
  kThread,
  kStack,
  kRegion,
  kOffset,
  kWord,
  kTag,
  kRest,
  kRounding,
  kDenormals,
  kRounds,
  kWinners,
  kCause,
};
inline constexpr size_t kKeyCount = static_cast<size_t>(Key::kCause) + 1;

enum class Word : uint8_t {
  kNull,
  kMisaligned,
  kGiven,
  kUnknown,
  kNone,
  kPartial,
  kContext,
  kObject,
  kZero,
  kNearest,
  kUp,
  kDown,
  kKept,
  kFlushed,
  kEntryReturned,
  kOverflow,
  kAny,
};

struct Value {
  enum class Kind : uint8_t { kAbsent, kNumber, kActor, kWord, kText };

  static Value Number(uint64_t number) { return {Kind::kNumber, 0, number}; }
  static Value Of(Word word) {
    return {Kind::kWord, 0, static_cast<uint64_t>(word)};
  }
  static Value Of(ActorId actor, uint8_t skew = 0) {
    return {Kind::kActor, skew, static_cast<uint64_t>(actor)};
  }

  bool present() const { return kind != Kind::kAbsent; }
  bool is(Word word) const { return *this == Of(word); }
  ActorId actor() const {
    return kind == Kind::kActor ? static_cast<ActorId>(number) : kNoActor;
  }
  bool operator==(const Value&) const = default;

  Kind kind = Kind::kAbsent;
  uint8_t skew = 0;     // Bytes added to an actor's address, to misalign it.
  uint64_t number = 0;  // 0 when absent, which is most defaults.
};

// Trivially copyable, because frames that hold one are dropped without
// unwinding, and outcomes pass between processes as bytes.
class Fields {
 public:
  Value& operator[](Key key) { return values_[static_cast<size_t>(key)]; }
  const Value& operator[](Key key) const {
    return values_[static_cast<size_t>(key)];
  }

  // Key::kName is the one key that holds text, of up to kMaxText bytes.
  const char* name() const { return name_.data(); }
  void set_name(std::string_view name) {
    name_ = {};
    name.copy(name_.data(), kMaxText);
    (*this)[Key::kName] = {.kind = Value::Kind::kText};
  }

 private:
  std::array<Value, kKeyCount> values_ = {};
  std::array<char, kMaxText + 1> name_ = {};
};

// What happens next on the calling thread.
struct Outcome {
  enum class Kind : uint8_t {
    kReturns,  // The call comes straight back with `code`.
    kStarts,   // The entry of `actor` is called.
    kResumes,  // An earlier call of `actor` comes back with `code`.
    kStops,    // The process is ended on purpose, because of `actor`.
    // A script cannot expect these.
    kCrashes,
    kHangs,
    kNotExported,
  };

  Kind kind = Kind::kReturns;
  ActorId actor = kNoActor;
  int32_t code = 0;
  Fields fields = {};
};

struct Step {
  int line = 0;
  ActorId thread = kMainThread;
  ActorId caller = kMainThread;  // `thread`, or the fiber that it is inside.
  Verb verb = Verb::kRun;
  Fields arguments = {};
  Outcome expected = {};
};

// From the strongest to the weakest.
enum class Evidence : uint8_t { kMeasured, kAgreed, kChoice };

struct Script {
  std::string about;
  Evidence evidence = Evidence::kChoice;
  bool needs_x86_64 = false;
  std::vector<Actor> actors = {{"main", true}};
  std::vector<Step> steps;
};

// What a platform lets a script do.
struct Features {
  bool threads = true;
  bool rounding = true;
  bool x86_64 = true;
  bool save_states = true;
};

// The arguments of an Initialize or Attach step, with their defaults.
Value ContextArgument(const Step& step);
uint64_t SizeArgument(const Step& step);
const char* NameArgument(const Script& script, const Step& step);

bool Initializes(Verb verb);
bool Attaches(Verb verb);
bool SavesOrLoads(Verb verb);

// The earliest format that can express `step`.
uint64_t FormatVersionOf(const Step& step);

// What `script` needs and `features` lacks, or null.
const char* MissingFeature(const Script& script, Features features);

// By actor, the most of its memory that any step offers as a context.
std::vector<size_t> LargestContexts(const Script& script);

// A value that no step passes, to show that an out-pointer was left alone.
uint64_t UnusedValue(const Script& script);

// Whether `actual` is what `expected` describes. Named fields that `expected`
// leaves out are not compared.
bool Matches(const Outcome& expected, const Outcome& actual);

}  // namespace weft::conformance

#endif  // WEFT_CONFORMANCE_SCRIPT_SCRIPT_H_
