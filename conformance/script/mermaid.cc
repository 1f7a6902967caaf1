#include "conformance/script/mermaid.h"

#include <cstddef>
#include <string>
#include <string_view>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "conformance/script/printer.h"
#include "conformance/script/script.h"

namespace weft::conformance {
namespace {

// Mermaid gives ; # % : $ and HTML a meaning, so all but plain characters
// become entity codes.
std::string Escape(std::string_view text) {
  std::string escaped;
  for (char c : text) {
    if (absl::ascii_isalnum(c) || absl::StrContains(" _=+-.", c)) {
      escaped += c;
    } else {
      absl::StrAppend(&escaped, "#", int{static_cast<unsigned char>(c)}, ";");
    }
  }
  return escaped;
}

// Actors go by number, because a name such as "end" is a Mermaid keyword.
std::string Id(ActorId actor) { return absl::StrCat("p", actor); }

std::string Note(ActorId actor, std::string_view text) {
  return absl::StrCat("  Note over ", Id(actor), ": ", Escape(text), "\n");
}

}  // namespace

std::string MermaidHeader(const Script& script) {
  std::string text = "sequenceDiagram\n";
  for (size_t id = 0; id < script.actors.size(); ++id) {
    const Actor& actor = script.actors[id];
    absl::StrAppend(&text, actor.is_thread ? "  actor " : "  participant ",
                    Id(static_cast<ActorId>(id)), " as ", Escape(actor.name),
                    "\n");
  }
  return text;
}

std::string MermaidStep(const Script& script, const Step& step,
                        const Outcome& actual) {
  const ActorId next = actual.actor == kNoActor ? step.caller : actual.actor;
  const bool goes_on = actual.kind <= Outcome::Kind::kResumes;
  std::string text =
      absl::StrCat("  ", Id(step.caller), goes_on ? "->>" : "-x", Id(next),
                   ": ", Escape(PrintCall(script, step)), "\n");
  text += Note(next, PrintOutcome(script, actual));
  if (!Matches(step.expected, actual)) {
    text += Note(next, "EXPECTED " + PrintOutcome(script, step.expected));
  }
  return text;
}

}  // namespace weft::conformance
