/* A Spin model of one wait (weft/internal/waiter.h). Inlines carry the names of
 * the C++ functions, and memory is sequentially consistent.
 *
 * A task registers in two lists, and perhaps sets a timer. A waker for each
 * list, the timer and a stop request race to claim it. A waker may take its
 * claim back once, as a channel does when moving a value throws. The owner of
 * each list destroys it as soon as it may.
 *
 * Checked: the task is woken exactly once, and learns who won. Nobody touches
 * its memory after the wait, or a list that has been destroyed. A lost wake-up
 * shows as an invalid end state.
 *
 * Defining one of the NO_ macros removes a protection, and spin_test.py
 * requires Spin to notice. */

#define LISTS 2
#define WHEEL LISTS /* The index of the timers' lock. */
#define LIMIT LISTS /* The winner, when no list has won. */

mtype = { UNCLAIMED, OK, TIMED_OUT, CANCELLED, OUT, LISTED, DROPPED, RUNNING };

/* On the waiter's stack. */
mtype verdict = UNCLAIMED;
bool contested;
byte winner;
mtype entry[LISTS] = OUT;
bool gone;

bool locked[LISTS + 1];
byte dropped[LISTS];
bool destroyed[LISTS];
bool registered, timer_set, stop_requested;
mtype callback = OUT;
byte unparks, waker = 255;

inline Lock(i) { atomic { !locked[i] -> locked[i] = true } }
inline Unlock(i) { locked[i] = false }

inline Claim(status, by) {
#ifdef NO_ATOMIC_CLAIM
  won = (verdict == UNCLAIMED);
  verdict = (won -> status : verdict);
#else
  atomic {
    assert(!gone);
    won = (verdict == UNCLAIMED);
    if
    :: won -> verdict = status
    :: else -> contested = true
    fi
  };
#endif
  if
  :: won -> atomic { assert(!gone); winner = by }
  :: else
  fi
}

/* Leaves `won` set if the claim stands. */
inline Unclaim() {
  atomic {
#ifndef NO_CONTESTED_MARK
    won = contested;
#else
    won = false;
#endif
    verdict = (won -> verdict : UNCLAIMED)
  }
}

inline UnparkIfWon(by) {
  if
  :: won -> atomic { assert(!gone && unparks == 0); unparks++; waker = by }
  :: else
  fi
}

inline Leave(i) {
#ifndef NO_LOCK_FOR_LEAVING
  Lock(i);
#endif
  atomic {
    assert(!destroyed[i] && entry[i] != OUT);
    dropped[i] = dropped[i] - (entry[i] == DROPPED);
    entry[i] = OUT
  };
#ifndef NO_LOCK_FOR_LEAVING
  Unlock(i)
#endif
}

inline StopCallback() { Claim(CANCELLED, LIMIT); UnparkIfWon(LIMIT) }

/* The waker of one list, and then its destructor. */
active [LISTS] proctype Source() {
  byte me = _pid;
  bool won;
  if
  :: true -> registered
  :: skip /* It may come before the waiter does. */
  fi;
  Lock(me);
  if
  :: entry[me] == LISTED -> /* ClaimOne */
     Claim(OK, me);
     if
     :: !won -> atomic { assert(!gone); entry[me] = DROPPED; dropped[me]++ }
     :: won -> entry[me] = OUT
     :: won && me == 0 ->
        Unclaim();
        entry[me] = (won -> OUT : LISTED)
     fi
  :: skip /* Nothing happens to this source. */
  fi;
  Unlock(me);
  UnparkIfWon(me);
  /* RequireNoWaiters */
  atomic {
#ifdef NO_COUNT_OF_DROPPED
    registered && !locked[me] && entry[me] != LISTED ->
#else
    registered && !locked[me] && entry[me] != LISTED && dropped[me] == 0 ->
#endif
    destroyed[me] = true
  }
}

active proctype Timer() {
  bool won;
end:
  timer_set;
  Lock(WHEEL);
  if
  :: atomic { timer_set -> timer_set = false }; Claim(TIMED_OUT, LIMIT)
  :: else
  fi;
  Unlock(WHEEL);
  UnparkIfWon(LIMIT)
}

/* This is the one party that is sure to come. */
active proctype Stopper() {
  bool won;
  atomic { stop_requested = true; won = (callback == LISTED); callback = (won -> RUNNING : callback) };
  if
  :: won -> StopCallback(); callback = OUT
  :: else
  fi
}

active proctype Task() {
  byte i;
  bool won, has_timer;
  for (i : 0 .. LISTS - 1) { Lock(i); entry[i] = LISTED; Unlock(i) };
  registered = true;

  /* ParkUntil */
  if
  :: atomic { !stop_requested -> callback = LISTED }
  :: stop_requested -> StopCallback()
  fi;
  if
  :: has_timer = true; Lock(WHEEL); timer_set = true; Unlock(WHEEL)
  :: skip
  fi;
  unparks == 1;
#ifndef NO_TIMER_CANCEL
  if
  :: has_timer && verdict != TIMED_OUT -> Lock(WHEEL); timer_set = false; Unlock(WHEEL)
  :: else
  fi;
#endif
#ifdef NO_WAIT_FOR_CALLBACK
  callback = OUT;
#else
  atomic { callback != RUNNING -> callback = OUT };
#endif

  assert(winner == waker && (verdict == OK) == (winner != LIMIT));
  for (i : 0 .. LISTS - 1) {
    if
    :: winner != i -> Leave(i)
    :: else
    fi
  };
  atomic { assert(!timer_set && entry[0] == OUT && entry[1] == OUT); gone = true }
}
