// Switches tracing on and off, and writes the Trace Event Format in JSON.

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <ostream>
#include <string>
#include <string_view>
#include <system_error>
#include <unordered_map>
#include <utility>
#include <vector>

#include "runtime/base/errno_saver.h"
#include "runtime/sched/pool.h"
#include "runtime/sched/trace_buffer.h"
#include "runtime/sched/worker.h"
#include "runtime/wait/clock.h"
#include "weft/scheduler.h"

namespace weft {
namespace internal {
namespace {

using Kind = TraceEvent::Kind;

// The length of the character of UTF-8 that begins `text`, or zero if none
// does. The ranges are those of table 3-7 in the Unicode standard.
std::size_t CharacterSize(std::string_view text) {
  const auto first = static_cast<unsigned char>(text[0]);
  if (first < 0x80) return 1;
  if (first < 0xc2 || first > 0xf4) return 0;
  const std::size_t size = 2 + (first >= 0xe0) + (first >= 0xf0);
  unsigned lowest = first == 0xe0 ? 0xa0 : (first == 0xf0 ? 0x90 : 0x80);
  unsigned highest = first == 0xed ? 0x9f : (first == 0xf4 ? 0x8f : 0xbf);
  for (std::size_t i = 1; i < size; ++i, lowest = 0x80, highest = 0xbf) {
    if (i == text.size()) return 0;
    const auto byte = static_cast<unsigned char>(text[i]);
    if (byte < lowest || byte > highest) return 0;
  }
  return size;
}

// A string of JSON. A byte that is not UTF-8 becomes the visible text \xNN.
std::string Quoted(std::string_view text) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string out = "\"";
  while (!text.empty()) {
    const auto first = static_cast<unsigned char>(text[0]);
    const std::size_t size = CharacterSize(text);
    if (size == 0 || first < 0x20) {
      out += size == 0 ? "\\\\x" : "\\u00";
      out += {kDigits[first / 16], kDigits[first % 16]};
    } else {
      if (first == '"' || first == '\\') out += '\\';
      out += text.substr(0, size);
    }
    text.remove_prefix(std::max<std::size_t>(size, 1));
  }
  return out += '"';
}

// Not by the stream, whose locale and flags are the user's.
std::string Microseconds(Clock::rep ticks) {
  const auto time = Clock::duration(ticks) / std::chrono::nanoseconds(1);
  return std::to_string(time / 1000) + "." +
         std::to_string(1000 + time % 1000).substr(1);
}

class Writer {
 public:
  Writer(std::ostream& out, Clock::rep origin) : out_(out), origin_(origin) {
    Put(R"({"displayTimeUnit":"ns","traceEvents":[)"
        "\n"
        R"({"ph":"M","pid":1,"name":"process_name","args":{"name":"Weft"}})");
  }

  void Finish() { Put("\n]}\n"); }

  void NameTrack(std::size_t track, std::string_view name) {
    Add("M", track, origin_, "thread_name",
        R"("args":{"name":)" + Quoted(name) + "}");
  }

  // Events must come in order of time.
  void Add(std::size_t track, const TraceEvent& event) {
    if (event.kind == Kind::kSteal) {
      return Add("i", track, event.begin, "steal",
                 R"("s":"t","args":{"from worker":)" +
                     std::to_string(event.victim) + R"(,"tasks":)" +
                     std::to_string(event.stolen) + "}");
    }
    Task& task = tasks_[event.fiber];
    if (task.last_run) {
      AddWait(track, task, event.begin);
    } else {
      task.number = std::to_string(++task_count_);
    }
    Add("X", track, event.begin, NameOf(event),
        R"("dur":)" + Microseconds(event.end - event.begin) +
            R"(,"args":{"task":)" + task.number + R"(,"then":)" +
            Quoted(Outcome(event)) + "}");
    task.last_run = event.kind == Kind::kEnd ? nullptr : &event;
  }

 private:
  struct Task {
    std::string number;
    const TraceEvent* last_run = nullptr;
  };

  static std::string_view NameOf(const TraceEvent& run) {
    return run.name.size > 0 ? run.name.view() : "task";
  }

  static std::string Outcome(const TraceEvent& run) {
    if (run.kind == Kind::kEnd) return "ends";
    return std::string("waits for ")
        .append(run.kind == Kind::kYield ? "its turn" : run.waits_for.view());
  }

  // Waits overlap, so they are asynchronous events with tracks of their own.
  void AddWait(std::size_t track, const Task& task, Clock::rep resumed_at) {
    const TraceEvent& run = *task.last_run;
    const std::string name = Outcome(run);
    const std::string id = R"("cat":"wait","id":)" + task.number;
    Add("b", track, run.end, name,
        id + R"(,"args":{"task":)" + task.number + R"(,"name":)" +
            Quoted(NameOf(run)) + "}");
    Add("e", track, resumed_at, name, id);
  }

  void Add(std::string_view phase, std::size_t track, Clock::rep time,
           std::string_view name, const std::string& rest) {
    Put(",\n{\"ph\":" + Quoted(phase) + R"(,"pid":1,"tid":)" +
        std::to_string(track + 2) + R"(,"ts":)" + Microseconds(time - origin_) +
        R"(,"name":)" + Quoted(name) + "," + rest + "}");
  }

  void Put(std::string_view text) {
    out_.write(text.data(), static_cast<std::streamsize>(text.size()));
  }

  std::ostream& out_;
  const Clock::rep origin_;
  std::unordered_map<const void*, Task> tasks_;
  std::uint64_t task_count_ = 0;
};

struct TrackEvent {
  std::size_t track;
  const TraceEvent* event;
  std::size_t order;  // For those that a coarse clock cannot tell apart.
};

// In order of time, from when every ring is complete. A task's wait would
// otherwise seem to last through runs that were overwritten.
std::vector<TrackEvent> Merge(const std::vector<TraceRing>& rings) {
  std::vector<TrackEvent> events;
  Clock::rep complete_from = 0;
  for (std::size_t track = 0; track < rings.size(); ++track) {
    const TraceRing& ring = rings[track];
    const std::uint64_t lost =
        ring.count - std::min<std::uint64_t>(ring.count, ring.capacity);
    for (std::uint64_t i = lost; i < ring.count; ++i) {
      const TraceEvent& event = ring.events[i % ring.capacity];
      if (i > 0 && i == lost)
        complete_from = std::max(complete_from, event.begin);
      events.push_back({track, &event, events.size()});
    }
  }
  std::erase_if(events, [&](const TrackEvent& each) {
    return each.event->end < complete_from;
  });
  std::ranges::sort(events, {}, [](const TrackEvent& each) {
    return std::pair(each.event->end, each.order);
  });
  return events;
}

// The pool's workers, and then the lent one.
Worker& WorkerOfTrack(Pool& pool, std::size_t track) {
  return track < pool.thread_count() ? *pool.workers()[track]
                                     : pool.lent_worker();
}

}  // namespace
}  // namespace internal

std::error_code Scheduler::StartTrace(std::size_t bytes) noexcept {
  using internal::TraceEvent;
  pool_->RefuseIfInherited();
  const internal::ErrnoSaver keep_errno;
  const std::size_t tracks = threads() + 1;
  const std::size_t capacity = bytes / tracks / sizeof(TraceEvent);
  if (capacity == 0) return std::make_error_code(std::errc::invalid_argument);
  const auto no_memory = std::make_error_code(std::errc::not_enough_memory);
  // All first, so that a failure changes nothing.
  const std::unique_ptr<internal::TraceRing[]> rings(
      new (std::nothrow) internal::TraceRing[tracks]);
  if (!rings) return no_memory;
  for (std::size_t track = 0; track < tracks; ++track) {
    rings[track].events.reset(new (std::nothrow) TraceEvent[capacity]);
    if (!rings[track].events) return no_memory;
  }
  const auto now = internal::Clock::now().time_since_epoch().count();
  for (std::size_t track = 0; track < tracks; ++track) {
    internal::Worker& worker = internal::WorkerOfTrack(*pool_, track);
    rings[track].capacity = capacity;
    rings[track].started_at = now;
    worker.trace().Exchange(std::move(rings[track]));
    worker.Alert();
  }
  return {};
}

void Scheduler::StopTrace(std::ostream& out) {
  pool_->RefuseIfInherited();
  std::vector<internal::TraceRing> rings(threads() + 1);
  auto origin = internal::Clock::now().time_since_epoch().count();
  for (std::size_t track = 0; track < rings.size(); ++track) {
    rings[track] = internal::WorkerOfTrack(*pool_, track).trace().Exchange({});
    if (rings[track].events) origin = std::min(origin, rings[track].started_at);
  }
  internal::Writer writer(out, origin);
  for (std::size_t track = 0; track < threads(); ++track) {
    writer.NameTrack(track, "worker " + std::to_string(track));
  }
  if (rings.back().count > 0) writer.NameTrack(threads(), "lent thread");
  for (const internal::TrackEvent& each : internal::Merge(rings)) {
    writer.Add(each.track, *each.event);
  }
  writer.Finish();
}

}  // namespace weft
