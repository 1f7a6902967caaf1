#include "conformance/script/parser.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "conformance/script/line_reader.h"
#include "conformance/script/script.h"
#include "conformance/script/text_file.h"
#include "conformance/script/timeline.h"
#include "conformance/script/vocabulary.h"

namespace weft::conformance {
namespace {

bool IsActorName(std::string_view name) {
  return name.size() <= kMaxActorName && absl::ascii_isalpha(name[0]) &&
         std::all_of(name.begin(), name.end(),
                     [](char c) { return absl::ascii_isalnum(c) || c == '_'; });
}

// These stand where an actor can, so an actor cannot have them as its name.
bool IsReserved(std::string_view name) {
  const auto same = [&](std::string_view word) {
    return absl::EqualsIgnoreCase(name, word);
  };
  constexpr std::string_view kKeywords[] = {"about",  "evidence", "needs",
                                            "fibers", "threads",  "null",
                                            "none",   "unknown",  "misaligned"};
  return std::ranges::any_of(kKeywords, same) ||
         std::ranges::any_of(kCodeSpellings, same);
}

std::optional<int32_t> AcceptCode(LineReader& line) {
  for (uint32_t i = 0; i < std::size(kCodeSpellings); ++i) {
    if (line.Accept(kCodeSpellings[i])) {
      return static_cast<int32_t>(i == 0 ? 0 : kErrorBase + i);
    }
  }
  const std::optional<uint64_t> number = line.AcceptNumber();
  if (!number) return std::nullopt;
  if (*number > UINT32_MAX) line.Fail("a result code has 32 bits");
  return static_cast<int32_t>(*number);
}

void ReadCall(LineReader& line, Step& step) {
  const auto verb = std::ranges::find_if(
      Verbs(),
      [&](const VerbSyntax& syntax) { return line.Accept(syntax.spelling); });
  if (verb == Verbs().end()) {
    return line.FailExpecting("a call, such as Initialize, Run or Switch");
  }
  step.verb = static_cast<Verb>(verb - Verbs().begin());
  for (Key key : verb->arguments.positional) {
    line.ReadValue(key, step.arguments);
  }
  line.ReadNamed(verb->arguments.named, step.arguments);
}

void ReadOutcome(LineReader& line, Verb verb, Outcome& outcome) {
  if (const std::optional<int32_t> code = AcceptCode(line)) {
    outcome.code = *code;
    if (*code == 0) line.ReadNamed(SyntaxOf(verb).results, outcome.fields);
    return;
  }
  outcome.actor = line.AcceptActor();
  if (outcome.actor == kNoActor) {
    line.FailExpecting("a result code, or a declared fiber or thread");
  } else if (line.Accept("starts")) {
    outcome.kind = Outcome::Kind::kStarts;
    line.ReadValue(Key::kArg, outcome.fields);
    line.ReadValue(Key::kValue, outcome.fields);
  } else if (line.Accept("resumes")) {
    outcome.kind = Outcome::Kind::kResumes;
    if (line.Accept(Spelling(Word::kAny))) {
      outcome.fields[Key::kValue] = Value::Of(Word::kAny);
    } else if (!line.AtEnd()) {
      line.ReadValue(Key::kValue, outcome.fields);
    }
  } else if (line.Accept("stops")) {
    outcome.kind = Outcome::Kind::kStops;
    line.ReadValue(Key::kCause, outcome.fields);
  } else {
    line.FailExpecting("starts, resumes or stops");
  }
}

class Parser {
 public:
  // Returns why the line is wrong, or "".
  std::string ReadLine(std::string_view text, int number) {
    LineReader line(text, script_.actors);
    if (line.AtEnd()) return "";
    if (version_ == 0) {
      ReadVersion(line);
    } else if (timeline_ || !ReadHeader(line)) {
      ReadStep(line, number);
    }
    if (!line.AtEnd()) line.FailExpecting("the end of the line");
    return line.error();
  }

  Script& script() { return script_; }

 private:
  void ReadVersion(LineReader& line) {
    if (!line.Accept("weft-script")) {
      return line.FailExpecting("a script to open with 'weft-script 1'");
    }
    const std::optional<uint64_t> version = line.AcceptNumber();
    if (!version) return line.FailExpecting("the format version");
    if (*version == 0 || *version > kFormatVersion) {
      line.Fail(absl::StrCat("the script has format version ", *version,
                             ", and the latest that this release reads is ",
                             kFormatVersion));
    }
    version_ = *version;
  }

  bool ReadHeader(LineReader& line) {
    if (line.Accept("about")) {
      if (line.AtEnd()) line.FailExpecting("what the script is about");
      if (!script_.about.empty()) script_.about += ' ';
      script_.about += line.Rest();
    } else if (line.Accept("evidence")) {
      ReadEvidence(line);
    } else if (line.Accept("needs")) {
      line.Expect("x86-64");
      script_.needs_x86_64 = true;
    } else if (line.Accept("fibers")) {
      ReadActors(line, /*is_thread=*/false);
    } else if (line.Accept("threads")) {
      ReadActors(line, /*is_thread=*/true);
    } else {
      return false;
    }
    return true;
  }

  void ReadEvidence(LineReader& line) {
    if (has_evidence_) return line.Fail("evidence is given twice");
    const auto* mark = std::ranges::find_if(
        kEvidenceSpellings,
        [&](std::string_view spelling) { return line.Accept(spelling); });
    if (mark == std::end(kEvidenceSpellings)) {
      return line.FailExpecting("measured, agreed or choice");
    }
    script_.evidence = static_cast<Evidence>(mark - kEvidenceSpellings);
    has_evidence_ = true;
  }

  void ReadActors(LineReader& line, bool is_thread) {
    const size_t limit = is_thread ? kMaxThreads : kMaxFibers;
    while (!line.AtEnd()) {
      const std::string_view name = line.Peek();
      if (!IsActorName(name) || IsReserved(name)) {
        return line.FailExpecting(absl::StrCat(
            "a name that is no keyword: a letter, then letters, digits or _, ",
            kMaxActorName, " in all at most"));
      }
      if (line.AcceptActor() != kNoActor) {
        return line.Fail(absl::StrCat(name, " is already declared"));
      }
      if (std::cmp_equal(
              std::ranges::count(script_.actors, is_thread, &Actor::is_thread),
              limit)) {
        return line.Fail(absl::StrCat("past the limit of ", limit,
                                      is_thread ? " threads" : " fibers"));
      }
      script_.actors.push_back({std::string(line.Next()), is_thread});
    }
  }

  void ReadStep(LineReader& line, int number) {
    Step step = {.line = number, .caller = line.AcceptActor()};
    if (step.caller == kNoActor) {
      return line.FailExpecting(
          timeline_ ? "a declared fiber or thread, as the header has ended"
                    : "about, evidence, needs, fibers, threads, or a declared "
                      "fiber or thread");
    }
    if (script_.about.empty() || !has_evidence_) {
      return line.Fail("'about' and 'evidence' must precede the first step");
    }
    if (script_.steps.size() == kMaxSteps) {
      return line.Fail(absl::StrCat("past the limit of ", kMaxSteps, " steps"));
    }
    line.Expect(":");
    ReadCall(line, step);
    line.Expect("->");
    ReadOutcome(line, step.verb, step.expected);
    if (!line.error().empty()) return;
    if (FormatVersionOf(step) > version_) {
      return line.Fail(absl::StrCat("this step needs 'weft-script ",
                                    FormatVersionOf(step), "'"));
    }

    if (!timeline_) timeline_.emplace(script_.actors);
    if (std::string error = timeline_->Advance(step); !error.empty()) {
      return line.Fail(std::move(error));
    }
    script_.steps.push_back(step);
  }

  Script script_;
  uint64_t version_ = 0;
  bool has_evidence_ = false;
  std::optional<Timeline> timeline_;  // From the first step on.
};

}  // namespace

std::optional<Script> ParseScript(std::string_view file, std::string_view text,
                                  std::string& error) {
  const auto fail = [&](const auto&... cause) {
    error = absl::StrCat(file, ":", cause...);
    return std::nullopt;
  };
  const auto lines = SplitLines(file, text, error);
  if (!lines) return std::nullopt;

  Parser parser;
  int number = 0;
  for (std::string_view line : *lines) {
    ++number;
    if (std::string cause = parser.ReadLine(line, number); !cause.empty()) {
      return fail(number, ": ", cause);
    }
  }
  if (parser.script().steps.empty()) {
    return fail(number, ": the script ends before its first step");
  }
  return std::move(parser.script());
}

std::optional<Script> LoadScript(const std::string& file, std::string& error) {
  const std::optional<std::string> text = ReadTextFile(file, error);
  return text ? ParseScript(file, *text, error) : std::nullopt;
}

}  // namespace weft::conformance
