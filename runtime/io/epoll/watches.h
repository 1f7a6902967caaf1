// One worker's waits for descriptors that no handle owns, and that the program
// may therefore close or replace at any time.
//
// epoll identifies a registration by the number together with the open file, so
// changing it fails once the number is closed or means another file. Each task
// makes such a call as it begins to wait and again as it resumes, and so never
// reports another file as ready.
//
// One case gets past that. A duplicate may keep an earlier file of the number
// open, and with it its registration, and dup2 may bring that file back. So for
// a number that has been used before, the inodes are compared as well.
//
// Any thread may call these, since a task may resume on another worker.

#ifndef WEFT_RUNTIME_IO_EPOLL_WATCHES_H_
#define WEFT_RUNTIME_IO_EPOLL_WATCHES_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "runtime/io/pauses.h"
#include "runtime/io/system.h"
#include "runtime/wait/clock.h"
#include "weft/internal/spin_lock.h"
#include "weft/internal/waiter.h"

namespace weft::internal {

class Watches {
 public:
  // One registration, shared by the tasks that wait for its descriptor.
  struct Watch;

  explicit Watches(int epoll) : epoll_(epoll) {}
  ~Watches();

  // Null if epoll refuses the descriptor, or there is no memory.
  Watch* Enlist(int descriptor, IoDirection direction,
                Registration& entry) noexcept;
  // Gives whether the number still means the watch's file.
  bool Leave(Watch& watch, IoDirection direction, Registration& entry) noexcept;

  void OnEvent(std::uint64_t key, std::uint32_t events) noexcept;

  // Ends the waits for a number that now belongs to a handle, whose
  // registration must not be taken for theirs.
  void Forget(int descriptor) noexcept;

  // Gives whether it was due.
  bool CheckForClosedIfDue(Clock::time_point now) noexcept;
  // When a sleeping worker must wake for that.
  Clock::time_point next_check() noexcept;

 private:
  Watch* Find(int descriptor) const;
  bool MakeRoomFor(int descriptor);
  Watch* Add(int descriptor, std::uint32_t events);
  bool Rearm(Watch& watch, std::uint32_t more_events = 0);
  bool StillMeansItsFile(Watch& watch);
  void End(Watch& watch);
  void Unlock();

  const int epoll_;
  std::atomic<std::size_t> waits_ = 0;

  SpinLock lock_;                  // Guards the rest.
  Registration* woken_ = nullptr;  // For Unlock to unpark.
  std::uint32_t last_serial_ = 0;
  // The latest watch of each number that has been waited for.
  std::unique_ptr<Watch*[]> table_;
  std::size_t table_size_ = 0;
  std::size_t next_to_check_ = 0;
  Clock::time_point checked_at_;
  Pauses check_pauses_ = kCloseChecks;
};

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_IO_EPOLL_WATCHES_H_
