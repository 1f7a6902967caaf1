#include "conformance/script/printer.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "conformance/script/script.h"
#include "conformance/script/vocabulary.h"

namespace weft::conformance {
namespace {

// Sizes and counts read best in decimal, bit patterns in hexadecimal.
std::string PrintNumber(Key key, uint64_t number) {
  const bool hex = key == Key::kFlags || number > kMaxContextSize;
  return hex ? absl::StrCat("0x", absl::Hex(number)) : absl::StrCat(number);
}

std::string PrintValue(const Script& script, const Fields& fields, Key key) {
  const Value& value = fields[key];
  switch (value.kind) {
    case Value::Kind::kNumber:
      return PrintNumber(key, value.number);
    case Value::Kind::kActor:
      return script.actors[value.actor()].name +
             (value.skew == 0 ? "" : absl::StrCat("+", int{value.skew}));
    case Value::Kind::kWord:
      return std::string(Spelling(static_cast<Word>(value.number)));
    case Value::Kind::kText:
      return absl::StrCat("\"", absl::CEscape(fields.name()), "\"");
    case Value::Kind::kAbsent:
      break;
  }
  return "";
}

// The positional fields, then the others by name.
std::string PrintFields(const Script& script, const Fields& fields,
                        const std::vector<Key>& positional) {
  std::string text;
  for (Key key : positional) {
    if (!fields[key].present()) continue;
    absl::StrAppend(&text, " ", PrintValue(script, fields, key));
  }
  for (size_t index = 0; index < kKeyCount; ++index) {
    const Key key = static_cast<Key>(index);
    if (fields[key].present() && std::ranges::count(positional, key) == 0) {
      absl::StrAppend(&text, " ", SyntaxOf(key).spelling, "=",
                      PrintValue(script, fields, key));
    }
  }
  return text;
}

std::string PrintCode(int32_t code) {
  if (code == 0) return "OK";
  const uint32_t error = static_cast<uint32_t>(code) - kErrorBase;
  if (error == 0 || error >= std::size(kCodeSpellings)) {
    return absl::StrCat("0x", absl::Hex(code));
  }
  return std::string(kCodeSpellings[error]);
}

std::string PrintActors(const Script& script, bool is_thread) {
  std::string names;
  for (size_t id = kMainThread + 1; id < script.actors.size(); ++id) {
    if (script.actors[id].is_thread != is_thread) continue;
    absl::StrAppend(&names, " ", script.actors[id].name);
  }
  if (names.empty()) return "";
  return absl::StrCat(is_thread ? "threads" : "fibers", names, "\n");
}

}  // namespace

std::string PrintCall(const Script& script, const Step& step) {
  const VerbSyntax& syntax = SyntaxOf(step.verb);
  return absl::StrCat(
      syntax.spelling,
      PrintFields(script, step.arguments, syntax.arguments.positional));
}

std::string PrintOutcome(const Script& script, const Outcome& outcome) {
  const auto event = [&](const char* what, const std::vector<Key>& keys) {
    return (outcome.actor == kNoActor ? "the process"
                                      : script.actors[outcome.actor].name) +
           what + PrintFields(script, outcome.fields, keys);
  };
  switch (outcome.kind) {
    case Outcome::Kind::kReturns:
      return PrintCode(outcome.code) + PrintFields(script, outcome.fields, {});
    case Outcome::Kind::kStarts:
      return event(" starts", {Key::kArg, Key::kValue});
    case Outcome::Kind::kResumes:
      return event(" resumes", {Key::kValue}) +
             (outcome.code == 0 ? "" : " with " + PrintCode(outcome.code));
    case Outcome::Kind::kStops:
      return event(" stops", {Key::kCause});
    case Outcome::Kind::kCrashes:
      return event(" crashes", {});
    case Outcome::Kind::kHangs:
      return event(" times out", {});
    case Outcome::Kind::kNotExported:
      break;
  }
  return "not exported";
}

std::string PrintStep(const Script& script, const Step& step,
                      const Outcome& outcome) {
  return script.actors[step.caller].name + ": " + PrintCall(script, step) +
         " -> " + PrintOutcome(script, outcome);
}

std::string PrintScript(const Script& script) {
  // The earliest that will do, so that older releases can read it too.
  uint64_t version = 1;
  for (const Step& step : script.steps) {
    version = std::max(version, FormatVersionOf(step));
  }
  std::string text =
      absl::StrCat("weft-script ", version, "\nabout ", script.about,
                   "\nevidence ", Spelling(script.evidence), "\n",
                   script.needs_x86_64 ? "needs x86-64\n" : "",
                   PrintActors(script, false), PrintActors(script, true), "\n");
  for (const Step& step : script.steps) {
    absl::StrAppend(&text, PrintStep(script, step, step.expected), "\n");
  }
  return text;
}

}  // namespace weft::conformance
