// Collects a scheduler's reports of stuck workers.

#ifndef WEFT_RUNTIME_SCHED_MONITOR_TESTING_H_
#define WEFT_RUNTIME_SCHED_MONITOR_TESTING_H_

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/sched/testing.h"
#include "weft/scheduler.h"

namespace weft::test {

// On a busy machine any task can be stuck for a short limit, so this keeps only
// the reports about tasks whose names begin with "stuck".
class StuckReports {
 public:
  struct Report {
    std::size_t worker;
    std::string name, backtrace;
  };

  SchedulerOptions Options(std::size_t threads) {
    return {.threads = threads,
            .stuck_limit = std::chrono::milliseconds(8),
            .on_stuck_worker = [this](const StuckWorker& stuck) {
              if (!stuck.task_name.starts_with("stuck")) return;
              const std::lock_guard lock(mutex_);
              reports_.push_back({stuck.worker, std::string(stuck.task_name),
                                  std::string(stuck.backtrace)});
            }};
  }

  std::vector<Report> all() {
    const std::lock_guard lock(mutex_);
    return reports_;
  }

  // Gives the report of that number, counted from 1, or an empty one.
  Report Await(std::size_t count = 1) {
    const bool came = Eventually([&] { return all().size() >= count; });
    return came ? all()[count - 1] : Report{};
  }

  bool Has(std::string_view name) {
    const std::vector<Report> reports = all();
    return std::ranges::find(reports, name, &Report::name) != reports.end();
  }

 private:
  std::mutex mutex_;
  std::vector<Report> reports_;
};

}  // namespace weft::test

#endif  // WEFT_RUNTIME_SCHED_MONITOR_TESTING_H_
