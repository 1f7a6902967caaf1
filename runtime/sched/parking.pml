/* A Spin model of parking (internal/parking.h), the inbox (inbox.h) and the
 * sleep and shutdown of workers (pool.cc). Inlines carry the names of the C++
 * functions. Memory is sequentially consistent, and each section under the
 * pool's lock is one step.
 *
 * A thread spawns two tasks. The first to start keeps its worker until the other
 * has started. That one parks; a waker, a canceller and its timer race for it.
 * The thread may destroy the pool at once, or only after both have started.
 *
 * A lost wake-up shows as an invalid end state. Defining one of the NO_ macros
 * removes a protection, and model_test.py requires Spin to notice. */

#ifndef WORKERS
#define WORKERS 2
#endif

mtype = { BUSY, IDLE, ASLEEP, TASKS };

mtype inbox[WORKERS] = BUSY;
bool signalled[WORKERS];
bool sleeper[WORKERS];
byte sleepers, searchers;
bool wake_needed, closing, finished, freed;
byte queued, started, live_tasks, exited;

bool enlisted, claimed, timer_set, ready;
byte home, unparks;

inline Signal(w) {
  atomic { assert(!freed); signalled[w] = true }
}

inline Wake(w) {
  if
  :: atomic { inbox[w] == ASLEEP -> inbox[w] = IDLE }; Signal(w)
  :: atomic { inbox[w] != ASLEEP -> skip }
  fi
}

inline SetSearchers(count) {
  searchers = count;
  wake_needed = (searchers == 0 && sleepers > 0)
}

inline WakeOne() {
  if
  :: atomic {
       wake_needed ->
       select(other : 0 .. WORKERS - 1);
       do
       :: sleeper[other] -> break
       :: else -> other = (other + 1) % WORKERS
       od;
       sleeper[other] = false; sleepers--; SetSearchers(1)
     };
     Wake(other); other = 0
  :: atomic { !wake_needed -> skip }
  fi
}

inline Claim(won) {
#ifdef NO_ATOMIC_CLAIM
  won = !claimed; claimed = true
#else
  atomic { won = !claimed; claimed = true }
#endif
  ;
  if
  :: won -> atomic { unparks++; assert(unparks == 1) }
  :: else
  fi
}

/* Claims the waiter from another thread, and posts its task. */
inline ClaimAndUnpark() {
  bool won, was_asleep;
  enlisted;
  Claim(won);
  if
  :: won ->
     atomic { was_asleep = (inbox[home] == ASLEEP); inbox[home] = TASKS };
     if
     :: was_asleep -> Signal(home)
     :: else
     fi
  :: else
  fi
}

#define MINE (home == me && enlisted)
#define TIMER_DUE (MINE && timer_set)

inline EmptyInbox() {
  atomic { ready = ready || inbox[me] == TASKS; inbox[me] = BUSY }
}

inline BeginSleep() {
  atomic {
    sleeper[me] = true; sleepers++; SetSearchers(searchers - 1);
    flag = closing && sleepers == WORKERS && live_tasks == 0 && queued == 0;
    for (other : 0 .. WORKERS - 1) { flag = flag && inbox[other] == ASLEEP };
    closing = closing && !flag;
    other = 0
  };
  if
  :: flag ->
     finished = true;
     for (other : 0 .. WORKERS - 1) { Wake(other) };
     other = 0
  :: else
  fi;
#ifdef NO_LAST_LOOK
  flag = !finished
#else
  flag = !finished && queued == 0
#endif
}

/* Sleeps if `flag`, and otherwise takes FallAsleep back. */
inline SleepUntil() {
  if
  :: atomic { signalled[me] && flag -> signalled[me] = false }
  :: !flag || TIMER_DUE ->
     if
     :: atomic { inbox[me] == ASLEEP -> inbox[me] = IDLE }
     :: inbox[me] != ASLEEP ->
#ifdef NO_WAIT_FOR_SIGNAL
        signalled[me] = false
#else
        atomic { signalled[me] -> signalled[me] = false }
#endif
     fi
  fi;
  flag = false
}

inline Sleep() {
#ifdef NO_ATOMIC_FALL_ASLEEP
  flag = (inbox[me] == IDLE);
  inbox[me] = (flag -> ASLEEP : inbox[me]);
#else
  atomic { flag = (inbox[me] == IDLE); inbox[me] = (flag -> ASLEEP : inbox[me]) };
#endif
  if
  :: flag ->
     BeginSleep();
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

inline EndSearch() {
  atomic { SetSearchers(searchers - 1) };
#ifndef NO_WAKE_AFTER_SEARCH
  if
  :: queued > 0 -> WakeOne()
  :: else
  fi
#endif
}

active [WORKERS] proctype Worker() {
  byte me = _pid, other;
  bool flag, took;
  do
  :: EmptyInbox();
     if
     :: TIMER_DUE -> timer_set = false; Claim(flag); ready = ready || flag; flag = false
     :: skip
     fi;
     if
     :: atomic { MINE && ready -> ready = false; timer_set = false; live_tasks-- }
     :: else
     fi;
     if
     :: atomic { inbox[me] == BUSY -> inbox[me] = IDLE };
        atomic { SetSearchers(searchers + 1) }; /* BeginSearch */
        do
        :: finished -> goto exit
        :: inbox[me] == TASKS || TIMER_DUE -> break
        :: atomic { queued > 0 -> queued--; took = true }; break
        :: !finished && inbox[me] != TASKS && queued == 0 -> Sleep()
        od;
        EmptyInbox();
        EndSearch()
     :: inbox[me] != BUSY
     fi;
     if
     :: atomic { took && started == 0 -> took = false; started++ }; started == 2
     :: atomic {
          took && started == 1 ->
          took = false; started++; live_tasks++; home = me;
          if
          :: timer_set = true
          :: skip
          fi;
          enlisted = true
        }
     :: !took
     fi
  od;
exit:
  exited++
}

active proctype Waker() { ClaimAndUnpark() }

active proctype Canceller() { ClaimAndUnpark() }

active proctype Owner() {
  byte other;
  queued++; WakeOne();
  queued++; WakeOne();
  if
  :: true -> started == 2
  :: skip
  fi;
  closing = true; WakeOne();
  exited == WORKERS;
  assert(started == 2 && unparks == 1 && live_tasks == 0);
  freed = true
}
