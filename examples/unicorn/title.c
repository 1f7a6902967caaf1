/* Stands in for a game: a job system on fibers, in freestanding C for x86-64.
 * Jobs count primes. A job with a large range starts two others and waits for
 * them, which suspends its fiber. Any worker may continue it. */

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

#include "examples/unicorn/title_abi.h"

typedef struct SceFiber {
  uint64_t opaque[32];
} SceFiber;
typedef void (*Entry)(uint64_t, uint64_t);

static int32_t (*initialize)(SceFiber*, const char*, Entry, uint64_t, void*,
                             uint64_t, const void*, uint32_t);
static int32_t (*run)(SceFiber*, uint64_t, uint64_t*);
static int32_t (*switch_to)(SceFiber*, uint64_t, uint64_t*);
static int32_t (*return_to_thread)(uint64_t, uint64_t*);
static int32_t (*finalize)(SceFiber*);

static const TitleImport kImports[] = {
    {"hVYD7Ou2pCQ", &initialize}, {"a0LLrZWac0M", &run},
    {"PFT2S-tJ7Uk", &switch_to},  {"B0ZX2hx9DMw", &return_to_thread},
    {"JeNX5F-NzQU", &finalize},   {NULL, NULL},
};

enum { kLeafRange = 512, kMostJobs = 128, kBuildVersion = 0x09000000 };

typedef struct Job {
  SceFiber fiber;
  uint64_t first, end, primes;
  struct Job* parent;
  atomic_int waits_for; /* Its unfinished children. */
  _Alignas(16) char context[10 << 10];
} Job;

static Job jobs[kMostJobs];
static atomic_int jobs_made;
static atomic_int finished;

/* Each job is queued twice at most: to start, and to continue. */
static _Atomic(Job*) queue[2 * kMostJobs];
static atomic_int queued, taken;

static void Require(int32_t status) {
  if (status != 0) __builtin_trap();
}

static void Push(Job* job) { queue[queued++] = job; }

static Job* Pop(void) {
  int next = taken;
  Job* job = next < queued ? queue[next] : NULL;
  return job && atomic_compare_exchange_strong(&taken, &next, next + 1) ? job
                                                                        : NULL;
}

static void JobEntry(uint64_t self, uint64_t unused);

static Job* NewJob(uint64_t first, uint64_t end, Job* parent) {
  Job* job = &jobs[jobs_made++];
  job->first = first;
  job->end = end;
  job->parent = parent;
  Require(initialize(&job->fiber, "count", JobEntry, (uintptr_t)job,
                     job->context, sizeof job->context, NULL, kBuildVersion));
  return job;
}

static int IsPrime(uint64_t number) {
  for (uint64_t factor = 2; factor * factor <= number; ++factor) {
    if (number % factor == 0) return 0;
  }
  return number >= 2;
}

/* A waiting job switches straight to its first child. So it is suspended before
 * both children can be done, and the last of them may queue it. */
static void JobEntry(uint64_t self, uint64_t unused) {
  (void)unused;
  Job* job = (Job*)self;
  if (job->end - job->first <= kLeafRange) {
    for (uint64_t i = job->first; i < job->end; ++i) job->primes += IsPrime(i);
  } else {
    const uint64_t middle = (job->first + job->end) / 2;
    Job* low = NewJob(job->first, middle, job);
    Job* high = NewJob(middle, job->end, job);
    job->waits_for = 2;
    Push(high);
    Require(switch_to(&low->fiber, 0, NULL));
    job->primes = low->primes + high->primes;
  }
  return_to_thread(self, NULL);
}

/* Each guest thread runs this. It gives the number of primes. */
static uint64_t Work(uint64_t worker) {
  if (worker == 0) Push(NewJob(0, kTitleRange, NULL));
  while (!finished) {
    Job* job = Pop();
    if (!job) continue;
    uint64_t done = 0;
    Require(run(&job->fiber, 0, &done));
    job = (Job*)done;
    Require(finalize(&job->fiber));
    if (!job->parent) {
      finished = 1;
    } else if (--job->parent->waits_for == 0) {
      Push(job->parent);
    }
  }
  return jobs[0].primes;
}

/* The program's ELF entry point is this object. */
const TitleHeader title_header = {kImports, Work};
