/* A Spin model of how workers sleep, wake and shut down: inbox.h,
 * idle_workers.h, worker_idle.cc and pool.cc, and the stuck-worker monitor's
 * sleep. Inlines carry the names of the C++ functions. Memory is sequentially
 * consistent, and each section under the idle workers' lock is one step.
 *
 * The first task to start keeps its worker until something else has happened.
 * That is one of these, chosen at the outset:
 *
 *   OUTSIDE    A second task from outside has started. It then parks, and a
 *              thread wakes it. The watcher must not be needed for this.
 *   OFFERED    The same, but the first task offers the second, and misses that
 *              a sleeper should be woken. The watcher must make up for it.
 *   MONITORED  The monitor has seen the busy worker.
 *
 * The pool is destroyed at once, or only after all that. Checked: no task is
 * left behind, nobody signals a pool that is gone, and the watcher of an idle
 * pool soon stops. A lost wake-up shows as an invalid end state.
 *
 * Defining one of the NO_ macros removes a protection, and spin_test.py
 * requires Spin to notice. */

#ifndef WORKERS
#define WORKERS 2
#endif
#define NOBODY 255

mtype = { EMPTY, ASLEEP, ALERTED, TASKS, OUTSIDE, OFFERED, MONITORED };

mtype story;
mtype inbox[WORKERS] = EMPTY;
bool signalled[WORKERS];
bool sleeper[WORKERS];
byte sleepers, searchers = WORKERS, watcher = NOBODY, idle_watches;
bool wake_needed, was_busy, closing, finished, freed;
bool monitor_parked, monitor_signalled;
byte queued, started, live_tasks, exited, home = NOBODY;
bool happened;

#define NEWS (inbox[me] == ALERTED || inbox[me] == TASKS)
#define ANY_BUSY (searchers + sleepers < WORKERS)

/* Post and Alert. */
inline Tell(w, news) {
  if
  :: atomic { inbox[w] == ASLEEP -> inbox[w] = news };
     atomic { assert(!freed); signalled[w] = true }
  :: atomic { inbox[w] != ASLEEP -> inbox[w] = (inbox[w] == TASKS -> TASKS : news) }
  fi
}

inline SetSearchers(count) {
  searchers = count;
  wake_needed = (searchers == 0 && sleepers > 0)
}

/* Any sleeper, which covers the order that the code uses. */
inline TakeSleeper() {
  select(other : 0 .. WORKERS - 1);
  do
  :: sleeper[other] -> break
  :: else -> other = (other + 1) % WORKERS
  od;
  sleeper[other] = false; sleepers--; SetSearchers(searchers + 1)
}

inline WakeOne() {
  if
  :: atomic { wake_needed -> TakeSleeper() }; Tell(other, ALERTED); other = 0
  :: !wake_needed
  fi
}

inline EndSearch() {
  atomic { /* BecomeBusy */
    SetSearchers(searchers - 1);
    was_busy = true; idle_watches = 0;
    watcher = (watcher == me -> NOBODY : watcher);
#ifndef NO_WATCHER_FOR_NEW_WORK
    flag = (watcher == NOBODY && wake_needed);
#endif
    if
    :: flag -> TakeSleeper(); watcher = other
    :: else
    fi
  };
  if
  :: flag -> Tell(other, ALERTED); flag = false; other = 0
  :: else
  fi;
#ifndef NO_WAKE_AFTER_SEARCH
  if
  :: queued > 0 -> WakeOne()
  :: else
  fi;
#endif
  atomic { monitor_signalled = monitor_signalled || monitor_parked; monitor_parked = false }
}

inline BeginSleep() {
  atomic {
    sleeper[me] = true; sleepers++; SetSearchers(searchers - 1);
    watcher = (watcher == NOBODY && ANY_BUSY -> me : watcher);
    if
    :: watcher == me ->
#ifndef NO_END_OF_WATCH
       watcher = (was_busy || ANY_BUSY -> me : NOBODY);
#endif
       was_busy = false
    :: else
    fi;
    watches = (watcher == me && story == OFFERED);
    idle_watches = (watches && !ANY_BUSY -> idle_watches + 1 : idle_watches);
    assert(idle_watches <= 1)
  }
}

/* Sets `flag` if the worker may sleep. */
inline MaySleep() {
  atomic { /* IsDrained */
    flag = closing && sleepers == WORKERS && live_tasks == 0 && queued == 0;
    for (other : 0 .. WORKERS - 1) { flag = flag && inbox[other] == ASLEEP };
    other = 0
  };
  atomic { flag = flag && !finished; finished = finished || flag };
  if
  :: flag -> for (other : 0 .. WORKERS - 1) { Tell(other, ALERTED) }; other = 0
  :: else
  fi;
#ifdef NO_LAST_LOOK
  flag = !finished
#else
  flag = !finished && queued == 0
#endif
}

inline SleepUntil() {
  if
  :: atomic { flag && signalled[me] -> signalled[me] = false }
  :: !flag || watches ->
     if
     :: atomic { inbox[me] == ASLEEP -> inbox[me] = EMPTY }
     :: inbox[me] != ASLEEP ->
#ifdef NO_WAIT_FOR_SIGNAL
        signalled[me] = false
#else
        atomic { signalled[me] -> signalled[me] = false }
#endif
     fi
  fi;
  flag = false; watches = false
}

inline Sleep() {
#ifdef NO_ATOMIC_FALL_ASLEEP
  flag = (inbox[me] == EMPTY);
  inbox[me] = (flag -> ASLEEP : inbox[me]);
#else
  atomic { flag = (inbox[me] == EMPTY); inbox[me] = (flag -> ASLEEP : inbox[me]) };
#endif
  if
  :: flag ->
     BeginSleep();
     MaySleep();
     SleepUntil();
     atomic { /* EndSleep */
       if
       :: sleeper[me] -> sleeper[me] = false; sleepers--; SetSearchers(searchers + 1)
       :: else
       fi
     }
  :: else
  fi
}

inline BeginSearch() { atomic { SetSearchers(searchers + 1) } }

active [WORKERS] proctype Worker() {
  byte me = _pid, other;
  bool flag, watches;
  story != 0;
  do
  :: finished -> break
  :: atomic { !finished && inbox[me] == ALERTED -> inbox[me] = EMPTY }
  :: atomic { !finished && inbox[me] == TASKS -> inbox[me] = EMPTY };
     EndSearch();
     live_tasks--;
     BeginSearch()
  :: atomic { !finished && queued > 0 -> queued-- };
     EndSearch();
     if
     :: atomic { started == 0 -> started++; queued = queued + (story == OFFERED) };
        happened
     :: atomic { started == 1 -> started++; live_tasks++; home = me; happened = true }
     fi;
     BeginSearch()
  :: !finished && !NEWS && queued == 0 -> Sleep()
  od;
  exited++
}

active proctype Waker() {
end:
  home != NOBODY;
  Tell(home, TASKS)
}

active proctype Monitor() {
  bool all_asleep;
end:
  story == MONITORED;
  do
  :: happened -> break
  :: started == 1 -> happened = true
  :: else ->
#ifdef NO_LOOK_AFTER_PARKING
     all_asleep = (sleepers == WORKERS); monitor_parked = true;
#else
     monitor_parked = true; all_asleep = (sleepers == WORKERS);
#endif
     atomic { !all_asleep || monitor_signalled -> monitor_signalled = false; all_asleep = false };
     monitor_parked = false
  od
}

active proctype Owner() {
  byte other;
  if
  :: atomic { watcher = 0; was_busy = true } /* Earlier work has just ended. */
  :: skip
  fi;
  if
  :: story = OUTSIDE; queued++; WakeOne()
  :: story = OFFERED
  :: story = MONITORED
  fi;
  queued++; WakeOne();
  if
  :: true -> happened
  :: skip
  fi;
  closing = true; Tell(0, ALERTED);
  exited == WORKERS;
  assert(happened && queued == 0 && live_tasks == 0);
  freed = true
}
