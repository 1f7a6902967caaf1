#include <gtest/gtest.h>

#include <atomic>
#include <cstddef>
#include <sstream>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "runtime/sched/testing.h"
#include "weft/scheduler.h"
#include "weft/sync.h"

namespace weft::test {
namespace {

// A task is joined a moment before its worker records its end.
std::string Stop(Scheduler& pool) {
  AwaitSleepingWorkers(pool);
  std::ostringstream out;
  pool.StopTrace(out);
  return out.str();
}

// The events that hold both texts. Each has a line of its own.
std::vector<std::string> Find(const std::string& trace, std::string_view first,
                              std::string_view second = "") {
  std::vector<std::string> found;
  std::istringstream lines(trace);
  for (std::string line; std::getline(lines, line);) {
    if (line.find(first) != line.npos && line.find(second) != line.npos) {
      found.push_back(line);
    }
  }
  return found;
}

double Number(const std::string& event, const std::string& key) {
  return std::stod(event.substr(event.find(key + "\":") + key.size() + 2));
}

TEST(Trace, HasEachRunAndTheWaitsBetween) {
  Scheduler pool({.threads = 1});
  pool.Spawn([] {}, {.name = "before"}).Join();
  AwaitSleepingWorkers(pool);
  ASSERT_FALSE(pool.StartTrace());
  const auto body = [] {
    for (int i = 0; i < 300; ++i) this_fiber::Reschedule();
    this_fiber::SleepFor(kShort);
  };
  pool.Spawn(body, {.name = "subject"}).Join();
  const std::string trace = Stop(pool);

  EXPECT_TRUE(Find(trace, "before").empty());
  const auto runs = Find(trace, R"("ph":"X")", "subject");
  const auto waits = Find(trace, R"("ph":"b")", "subject");
  ASSERT_GE(runs.size(), 302U);
  ASSERT_EQ(waits.size(), runs.size() - 1);
  EXPECT_EQ(Find(trace, R"("ph":"e")").size(), waits.size());
  EXPECT_EQ(Find(runs.back(), R"("then":"ends")").size(), 1U);
  for (std::size_t i = 0; i < waits.size(); ++i) {
    const double end = Number(runs[i], "ts") + Number(runs[i], "dur");
    EXPECT_NEAR(Number(waits[i], "ts"), end, 0.0005);
    EXPECT_GE(Number(runs[i + 1], "ts") + 0.0005, end);
  }
  EXPECT_TRUE(Find(Stop(pool), R"("ph":"X")").empty());
}

TEST(Trace, SaysWhatATaskWaitsFor) {
  Scheduler pool({.threads = 1});
  ASSERT_FALSE(pool.StartTrace());
  WaitGroup gate(1);
  pool.Spawn([&] {
        pool.Spawn([&] { gate.Done(); });
        gate.Wait();
      })
      .Join();
  EXPECT_EQ(Find(Stop(pool), R"("ph":"b")", "waits for a wait group").size(),
            1U);
}

TEST(Trace, HasSteals) {
  Scheduler pool({.threads = 2});
  ASSERT_FALSE(pool.StartTrace());
  std::atomic<bool> was_stolen = false;
  const auto body = [&] {
    pool.Spawn([&] { was_stolen = true; });
    HoldThreadUntil(was_stolen);
  };
  pool.Spawn(body, {.worker = 1}).Join();
  EXPECT_FALSE(
      Find(Stop(pool), "steal", R"("from worker":1,"tasks":1)").empty());
}

TEST(Trace, KeepsNamesAsText) {
  const std::string many(62, 'x');
  const std::pair<std::string, std::string> names[] = {
      {"\"},{\\", R"(\"},{\\)"},
      {std::string("a\n\0\x1f", 4), R"(a\u000a\u0000\u001f)"},
      {"\xc3\xa9\xe2\x82\xac\xf4\x8f\xbf\xbf",
       "\xc3\xa9\xe2\x82\xac\xf4\x8f\xbf\xbf"},
      {"caf\xe9", R"(caf\\xe9)"},
      {"\xc0\xa2\xe0\x9f\x80", R"(\\xc0\\xa2\\xe0\\x9f\\x80)"},  // Overlong.
      {"\xed\xa0\x80", R"(\\xed\\xa0\\x80)"},                    // A surrogate.
      {"\xf4\x90\x80\x80", R"(\\xf4\\x90\\x80\\x80)"},           // Too large.
      {many + "\xf0\x9f\x98\x80", many}};
  Scheduler pool({.threads = 1});
  ASSERT_FALSE(pool.StartTrace());
  for (const auto& name : names) pool.Spawn([] {}, {.name = name.first}).Join();
  const std::string trace = Stop(pool);
  for (const auto& name : names) {
    EXPECT_EQ(Find(trace, R"("name":")" + name.second + "\",").size(), 1U)
        << name.second;
  }
}

TEST(Trace, KeepsTheNewestEventsThatFit) {
  Scheduler pool({.threads = 1});
  EXPECT_EQ(pool.StartTrace(100), std::errc::invalid_argument);
  ASSERT_FALSE(pool.StartTrace(std::size_t{2} * 50 * 128));
  for (int i = 0; i < 1000; ++i) {
    pool.Spawn([] {}, {.name = "job " + std::to_string(i)}).Join();
  }
  const std::string trace = Stop(pool);
  EXPECT_LE(Find(trace, R"("ph":"X")").size(), 52U);
  EXPECT_EQ(Find(trace, "job 999").size(), 1U);
  EXPECT_EQ(Find(trace, "job 960").size(), 1U);
}

TEST(Trace, MayBeSwitchedWhileTasksRun) {
  Scheduler pool({.threads = 2, .migratable = true});
  std::atomic<bool> is_over = false;
  for (int i = 0; i < 4; ++i) {
    pool.Spawn([&] {
      while (!is_over) this_fiber::Reschedule();
    });
  }
  int traces_with_runs = 0;
  EXPECT_TRUE(Eventually([&] {
    std::ostringstream out;
    pool.StopTrace(out);
    EXPECT_EQ(out.str().find(":-"), std::string::npos);
    traces_with_runs += !Find(out.str(), R"("ph":"X")").empty();
    return pool.StartTrace(8 << 10) || traces_with_runs == 20;
  }));
  is_over = true;
  EXPECT_EQ(traces_with_runs, 20);
}

}  // namespace
}  // namespace weft::test
