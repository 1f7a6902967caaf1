#include "conformance/script/parser.h"

#include <cstddef>
#include <iterator>
#include <optional>
#include <random>
#include <string>
#include <string_view>
#include <utility>

#include "conformance/script/fuzz_target.h"
#include "conformance/script/printer.h"
#include "conformance/script/script.h"
#include "conformance/scripts/corpus.h"
#include "gtest/gtest.h"

namespace weft::conformance {
namespace {

const std::string kOpening = "weft-script 1\nabout A test.\nevidence choice\n";
const std::string kHeader = kOpening + "fibers a b\nthreads worker\n";
const std::string kStep = "main: GetSelf -> PERMISSION\n";

// The script's printed form, or the error.
std::string Read(std::string_view text) {
  std::string error;
  const std::optional<Script> script = ParseScript("f", text, error);
  return script ? PrintScript(*script) : error;
}

void ExpectRefusal(const std::string& text, const std::string& start) {
  EXPECT_EQ(Read(text).substr(0, start.size()), start);
}

std::string Names(const char* keyword, size_t count) {
  std::string line = keyword;
  for (size_t i = 0; i < count; ++i)
    line += " " + (keyword + std::to_string(i));
  return line + "\n";
}

TEST(Parser, ReadsAScriptHoweverItWasSaved) {
  const std::string plain =
      kOpening + "fibers a\n\nmain: Run a 16 out=null -> a starts 0 16\n";
  for (const char* saved : {
           "\xef\xbb\xbfweft-script 1\r\nabout A test. \r\nevidence choice\r\n"
           "fibers a\r\nmain: Run a 16 out=null -> a starts 0 16\r\n\x1a",
           "# Title\r\rWEFT-SCRIPT 1\rAbout A\rabout test. # Why\r"
           "Evidence Choice\rFibers\xc2\xa0"
           "a\r\tMain :run\tA 0X10 Out = NULL->a Starts 00 16#",
       }) {
    EXPECT_EQ(Read(saved), plain);
  }
}

TEST(Parser, RefusesABadHeader) {
  ExpectRefusal("", "f:1: the script ends before its first step");
  ExpectRefusal(kStep, "f:1: expected a script to open with 'weft-script 1'");
  ExpectRefusal("weft-script 3", "f:1: the script has format version 3");
  ExpectRefusal(std::string("\xff\xfew\0", 4), "f:1: a NUL byte, as in UTF-16");
  ExpectRefusal("weft-script 1\n" + kStep, "f:2: 'about' and 'evidence' must");
  ExpectRefusal(kOpening + "evidence agreed", "f:4: evidence is given twice");
  ExpectRefusal(kOpening + "fibers a A", "f:4: A is already declared");
  ExpectRefusal(kOpening + "fibers null", "f:4: expected a name that is no");
}

TEST(Parser, RefusesABadStep) {
  const std::pair<const char*, const char*> cases[] = {
      {"main: Jump a -> OK", "6: expected a call"},
      {"main: Run a -> OK", "6: expected a number for the value, found '->'"},
      {"main: Run a 1", "6: expected '->', found the end of the line"},
      {"main: Run a 1,000 -> OK", "6: expected a number for the value"},
      {"main: Run a 18446744073709551616 -> OK", "6: expected a number that"},
      {"main: Run worker 1 -> OK", "6: expected a declared fiber or null"},
      {"main: Run a+8 1 -> OK", "6: a fiber is misaligned by adding 1 to 7"},
      {"main: Run a 1 size=8 -> OK", "6: expected out= or depth= or nothing"},
      {"main: Run a 1 depth=1 depth=2 -> OK", "6: depth is given twice"},
      {"main: Run a 1 -> STATE now", "6: expected the end of the line"},
      {"main: Rename a \"x -> OK", "6: the name has no closing quote"},
      {"main: Rename a \"\\0\" -> OK", "6: a name cannot hold a NUL"},
      {"main: peek null object 0 -> OK", "6: peek, poke and race take a fiber"},
      {"main: return -> OK", "6: only a fiber has an entry"},
      {"main: race a main 1 -> OK", "6: a race is between two threads"},
      {"a: GetSelf -> OK", "6: a cannot make a call here: it is not running"},
      {"main: Run a 1 -> worker resumes", "6: worker cannot take control"},
      {"main: Run a 1 -> a starts 0 1\nmain: GetSelf -> OK",
       "7: main cannot make a call here: it is inside a"},
      {"main: Run a 1 -> a stops overflow\nmain: GetSelf -> OK",
       "7: no step can follow a stop"},
      {"main: save -> OK", "6: this step needs 'weft-script 2'"},
      {"main: Initialize a size=512 -> OK\nmain: Run a 1 -> a starts 0 1",
       "7: a cannot run on a context of 512 bytes"},
  };
  for (const auto& [steps, cause] : cases) {
    ExpectRefusal(kHeader + steps, std::string("f:") + cause);
  }
}

TEST(Parser, RefusesStepsThatWouldRunOnBrokenFrames) {
  const std::string start =
      "weft-script 2\nabout A test.\nevidence choice\nfibers a b\n"
      "main: Initialize a -> OK\n";
  const std::pair<const char*, const char*> cases[] = {
      {"main: Initialize b context=a -> OK", "6: b and a would have one"},
      {"main: AttachContextAndRun b 0 context=a -> b starts 0 0",
       "6: b and a would have one context"},
      {"main: save -> OK\nmain: Finalize a -> OK\nmain: load -> OK\n"
       "main: Initialize b context=a -> OK",
       "9: b and a would have one context"},
      {"main: load -> OK", "6: there is no save before this load"},
      {"main: Run a 1 -> a starts 0 1\na: save -> OK",
       "7: no fiber may be running at a save or load, but a is"},
  };
  for (const auto& [steps, cause] : cases) {
    ExpectRefusal(start + steps, std::string("f:") + cause);
  }
}

TEST(Parser, ReadsUpToEachLimitAndNoFurther) {
  std::string steps;
  for (size_t i = 0; i < kMaxSteps; ++i) steps += kStep;
  const std::string full =
      kOpening + Names("fibers", 128) + Names("threads", 7) + steps;
  ExpectRefusal(full + kStep, "f:10006: past the limit of 10000 steps");
  ExpectRefusal(kOpening + Names("fibers", 129), "f:4: past the limit of 128");
  ExpectRefusal(kOpening + Names("threads", 8), "f:4: past the limit of 8");
  ExpectRefusal(kHeader + "main: Initialize a size=1048592 -> OK",
                "f:6: size 1048592 is past the limit of 1048576");
  ExpectRefusal(std::string(kMaxScriptBytes + 1, '#'), "f: past the limit");
}

TEST(Parser, SurvivesMutatedScripts) {
  std::mt19937 random(1);
  const auto any_script = [&] {
    return kCorpus[random() % std::size(kCorpus)].text;
  };
  for (int i = 0; i < 2000; ++i) {
    std::string text(any_script());
    const size_t at = random() % text.size();
    if (i % 2 == 0) {
      text[at] = static_cast<char>(random());
    } else {
      const std::string_view donor = any_script();
      const std::string_view tail = donor.substr(random() % donor.size());
      const std::string_view piece = tail.substr(0, random() % 40);
      text.replace(at, random() % 8, piece);
    }
    ASSERT_TRUE(ParserIsSoundOn(text)) << text;
  }
}

}  // namespace
}  // namespace weft::conformance
