// The scripts, the model and the runtime were written apart, and must agree.

#include "conformance/model/model.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <set>
#include <string>

#include "conformance/interpreter/library.h"
#include "conformance/interpreter/on_machine.h"
#include "conformance/interpreter/on_weft.h"
#include "conformance/model/evidence.h"
#include "conformance/model/generator.h"
#include "conformance/script/parser.h"
#include "conformance/script/printer.h"
#include "conformance/script/script.h"
#include "conformance/script/trace.h"
#include "conformance/script/vocabulary.h"
#include "conformance/scripts/corpus.h"
#include "gtest/gtest.h"
#include "weft/sce_fiber.h"

namespace weft::conformance {
namespace {

bool Fails(const Script& script, const Library& library) {
  Trace trace(script);
  RunOnWeft(script, trace, library);
  return !trace.passed();
}

bool FailsOnWeft(const Script& script) { return Fails(script, WeftLibrary()); }

TEST(Model, AgreesWithEveryScript) {
  std::set<Verb> verbs;
  for (const auto& [file, text] : kCorpus) {
    std::string error;
    const std::optional<Script> script = ParseScript(file, text, error);
    ASSERT_TRUE(script) << error;
    Trace trace(*script);
    RunOnModel(*script, trace);
    EXPECT_TRUE(trace.passed()) << file << ":" << trace.mismatch();
    for (const Step& step : script->steps) verbs.insert(step.verb);

    // Platforms leave scripts out by folder.
    EXPECT_EQ(std::ranges::count(script->actors, true, &Actor::is_thread) > 1,
              file.starts_with("threads/"))
        << file;
    EXPECT_EQ(script->needs_x86_64, file.starts_with("x86_64/")) << file;
  }
  EXPECT_EQ(verbs.size(), Verbs().size());
}

TEST(Model, AgreesWithWeftOnRandomScripts) {
  for (uint64_t seed = 1; seed <= 8; ++seed) {
    const Script script = GenerateScript(seed, 2000, PlatformFeatures());
    ASSERT_FALSE(FailsOnWeft(script))
        << PrintScript(ShrinkScript(script, FailsOnWeft));
  }
}

// The second form moves to a new Machine by a saved state after every step, and
// so also saves while fibers run.
TEST(Model, AgreesWithAMachineOnRandomScripts) {
  for (uint64_t seed = 1; seed <= 6; ++seed) {
    const auto fails = [seed](const Script& script) {
      Trace trace(script);
      RunOnMachine(script,
                   [&](const Outcome& outcome) { return trace.Add(outcome); },
                   {.reloads_after_each_step = seed == 1});
      return !trace.passed();
    };
    const Script script = GenerateScript(seed, 2000, {});
    ASSERT_FALSE(fails(script)) << PrintScript(ShrinkScript(script, fails));
  }
}

// The classes of docs/conformance.md, as written down for random steps, must
// find nothing in a measured script that the probe did not do.
TEST(Evidence, OfEachMeasuredScriptHoldsForAllItsSteps) {
  int measured = 0;
  for (const auto& [file, text] : kCorpus) {
    std::string error;
    const Script script = ParseScript(file, text, error).value();
    if (script.evidence != Evidence::kMeasured) continue;
    ++measured;
    Model model(script);
    for (const Step& step : script.steps) {
      EXPECT_EQ(EvidenceFor(model, step), Evidence::kMeasured)
          << file << ":" << step.line;
      model.Apply(step);
    }
  }
  EXPECT_GT(measured, 0);
}

TEST(Generator, KeepsToTheEvidenceAskedFor) {
  const std::string agreed =
      PrintScript(GenerateScript(1, 1000, {}, Evidence::kAgreed));
  const std::string measured =
      PrintScript(GenerateScript(1, 30, {}, Evidence::kMeasured));
  for (const char* part : {"margin=", "peek", ": save", ": float"}) {
    EXPECT_EQ(agreed.find(part), std::string::npos) << part;
  }
  EXPECT_NE(agreed.find(": Switch"), std::string::npos);
  EXPECT_EQ(measured.find(": Switch"), std::string::npos);
  EXPECT_NE(measured.find("resumes any"), std::string::npos);
}

TEST(Generator, ReachesEveryOutcomeInAScriptThatReadsBack) {
  const std::string text = PrintScript(GenerateScript(1, 2000, {}));
  EXPECT_EQ(text, PrintScript(GenerateScript(1, 2000, {})));
  for (const char* part : {" starts ", " resumes ", "-> NULL", "-> ALIGNMENT",
                           "-> RANGE", "-> INVALID", "-> PERMISSION",
                           "-> STATE", "worker2: Run", ": save", ": load"}) {
    EXPECT_NE(text.find(part), std::string::npos) << part;
  }
  std::string error;
  EXPECT_TRUE(ParseScript("generated", text, error)) << error;
}

int32_t WEFT_SCE_ABI ReturnNarrowValue(uint64_t value, uint64_t* out) {
  return sceFiberReturnToThread(static_cast<uint32_t>(value), out);
}

TEST(Generator, ShrinksAFailureToItsCause) {
  const Library broken([](const std::string& name) {
    if (name == "sceFiberReturnToThread") {
      return reinterpret_cast<void*>(&ReturnNarrowValue);
    }
    return FindWeftExport(name);
  });
  const auto fails = [&](const Script& script) {
    return Fails(script, broken);
  };
  const Script script = GenerateScript(1, 500, PlatformFeatures());
  ASSERT_TRUE(fails(script));
  const Script shrunk = ShrinkScript(script, fails);
  // Initialize, Run and ReturnToThread, and at most one more fiber on the way.
  EXPECT_LE(shrunk.steps.size(), 5u) << PrintScript(shrunk);
  EXPECT_EQ(shrunk.steps.back().verb, Verb::kReturnToThread);
  EXPECT_TRUE(fails(shrunk));
  EXPECT_FALSE(FailsOnWeft(shrunk));
}

}  // namespace
}  // namespace weft::conformance
