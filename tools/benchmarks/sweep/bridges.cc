// C++20 coroutines, completion callbacks, and a thread that is lent.

#include <coroutine>
#include <cstddef>
#include <exception>
#include <optional>
#include <vector>

#include "tools/benchmarks/sweep/sweep.h"
#include "weft/await.h"
#include "weft/channel.h"
#include "weft/promise.h"
#include "weft/scheduler.h"
#include "weft/sync.h"

namespace weft::benchmarks {
namespace {

// A coroutine that starts at once, and frees itself.
struct Detached {
  struct promise_type {
    Detached get_return_object() { return {}; }
    std::suspend_never initial_suspend() { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() { std::terminate(); }
  };
};

Detached AddUp(Channel<std::size_t>& channel, std::size_t& sum) {
  while (const std::optional<std::size_t> value = co_await channel) {
    sum += *value;
  }
}

Detached SendOne(Channel<std::size_t>& channel, std::size_t value) {
  const bool sent = co_await AsyncSend(channel, value);
  Expect(sent);
}

Detached CountWhenSet(Promise<>& promise, std::size_t& count) {
  co_await promise;
  ++count;
}

Detached JoinChild(Scheduler& pool, Promise<>& ended) {
  co_await pool.Spawn([] {});
  ended.SetValue();
}

Detached MoveTo(Scheduler& pool, Promise<>& ended) {
  co_await ResumeOn(pool);
  ended.SetValue();
}

// Each member is a task that waits, with a callback, and a coroutine that waits
// for a channel of its own. The calls are made by a task of the only worker.
class Bridges {
 public:
  Bridges(Sweep& sweep, Scheduler& pool) : sweep_(sweep), pool_(pool) {}

  const char* interface() const { return "C++"; }

  void Create() {
    InTask([&] {
      members_ = std::vector<Member>(sweep_.size());
      WaitGroup started(static_cast<std::ptrdiff_t>(sweep_.size()));
      release_.Add();
      for (std::size_t i = 0; i < sweep_.size(); ++i) {
        members_[i].task = pool_.Spawn(
            [&] { started.Done(), release_.Wait(); },
            {.stack_size = Sweep::StackSize(i), .name = sweep_.Name(i)});
      }
      started.Wait();
      called_back_.Add(static_cast<std::ptrdiff_t>(sweep_.size()));
      sweep_.All("WhenDone: attach to all", [&](std::size_t i) {
        members_[i].task.WhenDone([&] { called_back_.Done(); });
      });
      sweep_.All("co_await: start all, on a Channel each",
                 [&](std::size_t i) { AddUp(members_[i].channel, sum_); });
    });
  }

  void Use() {
    InTask([&] { TimeCoroutines(), TimeTaskEnds(); });
    TimeLending();
  }

  void Destroy() {
    InTask([&] {
      sweep_.All("co_await: Close ends all",
                 [&](std::size_t i) { members_[i].channel.Close(); });
      sweep_.Time("WhenDone: finish and call back all", sweep_.size(), [&] {
        release_.Done();
        called_back_.Wait();
      });
    });
  }

 private:
  struct Member {
    Task<> task;
    Channel<std::size_t> channel;
  };

  void InTask(const Sweep::Step& step) { pool_.Spawn(step).Join(); }

  void TimeCoroutines() {
    sweep_.Each("co_await: Channel, resumed by Send", [&](std::size_t i) {
      sum_ = 0;
      Expect(members_[i].channel.Send(i) && sum_ == i);
    });
    Channel<std::size_t> channel;
    sweep_.Each("co_await: AsyncSend, resumed by Receive", [&](std::size_t i) {
      SendOne(channel, i);
      Expect(channel.Receive() == i);
    });
    sweep_.Repeat([&] {
      Promise<> promise;
      std::size_t count = 0;
      sweep_.Time("co_await: all wait for one Promise", sweep_.size(), [&] {
        for (std::size_t i = 0; i < sweep_.size(); ++i) {
          CountWhenSet(promise, count);
        }
        promise.SetValue();
      });
      Expect(count == sweep_.size());
    });
    sweep_.Each("Await: ready at once",
                [](std::size_t) { Await(std::suspend_never()); });
  }

  // Each row spawns a task, and waits until it has heard of its end.
  void TimeTaskEnds() {
    const auto time = [&](const char* row, auto start) {
      sweep_.Each(row, [&](std::size_t) {
        Promise<> ended;
        start(pool_, ended);
        ended.Wait();
      });
    };
    time("co_await: a new Task", JoinChild);
    time("co_await: ResumeOn", MoveTo);
    time("WhenDone: a new Task", [](Scheduler& pool, Promise<>& ended) {
      pool.Spawn([] {}).WhenDone([&] { ended.SetValue(); });
    });
    sweep_.Each("Await: a new Task", [&](std::size_t i) {
      Expect(Await(pool_.Spawn([i] { return i; })) == i);
    });
  }

  void TimeLending() {
    sweep_.Each("Lend: a function that does not wait", [&](std::size_t i) {
      Expect(pool_.Lend([i] { return i; }) == i);
    });
    const auto time_jobs = [&] {
      sweep_.Each("Lend: a worker spawns a job for it, Join", [&](std::size_t) {
        pool_.Spawn([] {}, {.worker = Scheduler::kLentWorker}).Join();
      });
    };
    pool_.Lend([&] { InTask(time_jobs); });
  }

  Sweep& sweep_;
  Scheduler& pool_;
  WaitGroup release_;
  WaitGroup called_back_;
  std::size_t sum_ = 0;
  std::vector<Member> members_;
};

}  // namespace

void SweepBridges(Sweep& sweep) {
  Scheduler pool({.threads = 1});
  sweep.Live(Bridges(sweep, pool));
}

}  // namespace weft::benchmarks
