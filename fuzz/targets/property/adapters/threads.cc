// Takes the place of the C library's threads, locks and clock in a test program. A call from inside
// a task goes to the simulation, and any other to the real function.
#include <fmt/core.h>
#include <pthread.h>
#include <sched.h>
#include <sys/time.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <ctime>

#include "fuzz/targets/property/adapters/kernel_waits.h"
#include "fuzz/targets/property/adapters/replace.h"
#include "fuzz/targets/property/adapters/thread_identity.h"
#include "fuzz/targets/property/adapters/timeouts.h"
#include "fuzz/targets/property/fixture.h"
#include "fuzz/targets/property/simulation.h"
#include "unplug/tasks.h"

namespace unplug {
namespace {

using Mode = Locks::Mode;
using std::chrono::microseconds;

constexpr timespec kLongAgo{};

int TypeOf(const pthread_mutex_t* mutex) {
  constexpr int kTypeBits = 3;
  return mutex->__data.__kind & kTypeBits;
}

Mode ModeOf(const pthread_mutex_t* mutex) {
  return TypeOf(mutex) == PTHREAD_MUTEX_RECURSIVE ? Mode::kRecursive : Mode::kExclusive;
}

// Whether glibc answers EDEADLK to an owner that locks it again, where it would otherwise hang.
bool RefusesOwner(const pthread_mutex_t* mutex) {
  return TypeOf(mutex) == PTHREAD_MUTEX_ERRORCHECK;
}
bool RefusesOwner(const pthread_rwlock_t* /*lock*/) { return true; }

// Whether glibc answers EPERM to this task if it unlocks it.
bool RefusesUnlock(const pthread_mutex_t* mutex) {
  return (TypeOf(mutex) == PTHREAD_MUTEX_ERRORCHECK || TypeOf(mutex) == PTHREAD_MUTEX_RECURSIVE) &&
         !Locks::Current().IsOwner(mutex);
}

// Returns `otherwise` if the time runs out.
template <typename AnyLock>
int Lock(const AnyLock* lock, Mode mode, uint64_t timeout_us, int otherwise) {
  if (otherwise != EBUSY && RefusesOwner(lock) && Locks::Current().IsOwner(lock)) return EDEADLK;
  return Locks::Current().Lock(lock, mode, timeout_us) ? 0 : otherwise;
}

int Unlock(const void* lock) {
  Locks::Current().Unlock(lock);
  return 0;
}

int Wait(const void* condition, const pthread_mutex_t* mutex, uint64_t timeout_us) {
  if (RefusesUnlock(mutex)) return EPERM;
  return Locks::Current().Wait(condition, mutex, ModeOf(mutex), timeout_us) ? 0 : ETIMEDOUT;
}

int Notify(const void* condition, bool all) {
  Locks::Current().Notify(condition, all);
  return 0;
}

struct Results : std::map<pthread_t, void*> {};

int Create(pthread_t* thread, void* (*start)(void*), void* argument) {
  Simulation& simulation = Simulation::Current();
  Results& results = Fixture<Results>();
  const std::string name = fmt::format("thread {}", results.size() + 1);
  *thread = HandleOf(simulation.Spawn(name, [&simulation, start, argument] {
    void* result = start(argument);
    simulation.DestroyThreadLocals();
    DestroySpecificValues();
    Fixture<Results>()[HandleOf(simulation.scheduler().current())] = result;
  }));
  results[*thread] = nullptr;
  Yield();
  return 0;
}

int Join(pthread_t thread, void** result) {
  if (TaskOf(thread) == Simulation::Current().scheduler().current()) return EDEADLK;
  if (!Fixture<Results>().contains(thread)) return ESRCH;
  Simulation::Current().scheduler().Join(TaskOf(thread).value());
  if (result != nullptr) *result = Fixture<Results>()[thread];
  return 0;
}

// Returns `otherwise` if the thread has not ended by the deadline, which may be null for none.
int JoinBy(pthread_t thread, void** result, const timespec* deadline, int otherwise) {
  constexpr microseconds kLongestNap(1000);
  const faults::Scheduler& scheduler = Simulation::Current().scheduler();
  while (deadline != nullptr && Fixture<Results>().contains(thread) &&
         !scheduler.HasEnded(TaskOf(thread).value())) {
    const microseconds left(Until(deadline));
    // It waits a moment even so, or a loop around it would keep the thread from running.
    Sleep(std::clamp(left, microseconds(2), kLongestNap));
    if (left == microseconds(0)) return otherwise;
  }
  return Join(thread, result);
}

time_t ReadSeconds(time_t* copy) {
  const time_t now = std::chrono::floor<std::chrono::seconds>(Now()).count();
  return copy == nullptr ? now : *copy = now;
}

int ReadClock(timeval* time) {
  *time = {ReadSeconds(nullptr), Now().count() % 1'000'000};
  return 0;
}

int ReadClock(timespec* time) {
  *time = {ReadSeconds(nullptr), Now().count() % 1'000'000 * 1000};
  return 0;
}

int SleepFor(microseconds time) {
  Sleep(time);
  return 0;
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses, readability-inconsistent-declaration-parameter-name)
#define UNPLUG_REPLACE_LOCK(kind, verb, mode)                                                    \
  UNPLUG_REPLACE(pthread_##kind##_##verb, (pthread_##kind##_t * lock), (lock), noexcept,         \
                 Lock(lock, mode, kForever, 0))                                                  \
  UNPLUG_REPLACE(pthread_##kind##_try##verb, (pthread_##kind##_t * lock), (lock), noexcept,      \
                 Lock(lock, mode, 0, EBUSY))                                                     \
  UNPLUG_REPLACE(pthread_##kind##_timed##verb, (pthread_##kind##_t * lock, const timespec* end), \
                 (lock, end), noexcept, Lock(lock, mode, Until(end), ETIMEDOUT))                 \
  UNPLUG_REPLACE(pthread_##kind##_clock##verb,                                                   \
                 (pthread_##kind##_t * lock, clockid_t clock, const timespec* end),              \
                 (lock, clock, end), noexcept, Lock(lock, mode, Until(end), ETIMEDOUT))

// NOLINTBEGIN(bugprone-exception-escape): inside a task, none of these throws.
UNPLUG_REPLACE_LOCK(mutex, lock, ModeOf(lock))
UNPLUG_REPLACE_LOCK(rwlock, rdlock, Mode::kShared)
UNPLUG_REPLACE_LOCK(rwlock, wrlock, Mode::kExclusive)
UNPLUG_REPLACE(pthread_mutex_unlock, (pthread_mutex_t * lock), (lock), noexcept,
               RefusesUnlock(lock) ? EPERM : Unlock(lock))
UNPLUG_REPLACE(pthread_rwlock_unlock, (pthread_rwlock_t * lock), (lock), noexcept, Unlock(lock))

UNPLUG_REPLACE(pthread_cond_wait, (pthread_cond_t * condition, pthread_mutex_t* mutex),
               (condition, mutex), , Wait(condition, mutex, kForever))
UNPLUG_REPLACE(pthread_cond_timedwait,
               (pthread_cond_t * condition, pthread_mutex_t* mutex, const timespec* end),
               (condition, mutex, end), , Wait(condition, mutex, Until(end)))
UNPLUG_REPLACE(pthread_cond_clockwait,
               (pthread_cond_t * condition, pthread_mutex_t* mutex, clockid_t clock,
                const timespec* end),
               (condition, mutex, clock, end), , Wait(condition, mutex, Until(end)))
UNPLUG_REPLACE(pthread_cond_signal, (pthread_cond_t * condition), (condition), noexcept,
               Notify(condition, false))
UNPLUG_REPLACE(pthread_cond_broadcast, (pthread_cond_t * condition), (condition), noexcept,
               Notify(condition, true))

UNPLUG_REPLACE(pthread_create,
               (pthread_t * thread, const pthread_attr_t* attributes, void* (*start)(void*),
                void* argument),
               (thread, attributes, start, argument), noexcept, Create(thread, start, argument))
UNPLUG_REPLACE(pthread_join, (pthread_t thread, void** result), (thread, result), ,
               Join(thread, result))
UNPLUG_REPLACE(pthread_detach, (pthread_t thread), (thread), noexcept, 0)

UNPLUG_REPLACE(pthread_tryjoin_np, (pthread_t thread, void** result), (thread, result), noexcept,
               JoinBy(thread, result, &kLongAgo, EBUSY))
UNPLUG_REPLACE(pthread_timedjoin_np, (pthread_t thread, void** result, const timespec* end),
               (thread, result, end), , JoinBy(thread, result, end, ETIMEDOUT))
UNPLUG_REPLACE(pthread_clockjoin_np,
               (pthread_t thread, void** result, clockid_t clock, const timespec* end),
               (thread, result, clock, end), , JoinBy(thread, result, end, ETIMEDOUT))

UNPLUG_REPLACE_AS(time_t, time, (time_t* copy), (copy), noexcept, ReadSeconds(copy))
UNPLUG_REPLACE(gettimeofday, (timeval * now, void* zone), (now, zone), noexcept, ReadClock(now))
UNPLUG_REPLACE(usleep, (useconds_t time_us), (time_us), , SleepFor(microseconds(time_us)))
UNPLUG_REPLACE_AS(unsigned, sleep, (unsigned seconds), (seconds), ,
                  SleepFor(std::chrono::seconds(seconds)))
UNPLUG_REPLACE(clock_nanosleep, (clockid_t clock, int flags, const timespec* time, timespec* rest),
               (clock, flags, time, rest), ,
               SleepFor(flags == TIMER_ABSTIME ? microseconds(Until(time)) : TimeOf(*time)))
UNPLUG_REPLACE(clock_gettime, (clockid_t clock, timespec* time), (clock, time), noexcept,
               ReadClock(time))
UNPLUG_REPLACE(nanosleep, (const timespec* time, timespec* rest), (time, rest), ,
               SleepFor(TimeOf(*time)))
// It waits a moment, or a loop around it would keep a task of lower priority from running.
UNPLUG_REPLACE(sched_yield, (), (), noexcept, SleepFor(microseconds(2)))
// NOLINTEND(bugprone-exception-escape)
// NOLINTEND(bugprone-macro-parentheses, readability-inconsistent-declaration-parameter-name)

// The linker is told to look for this, and so takes the rest too.
extern "C" [[gnu::constructor]] void unplug_threads() { AnnounceThreads(); }

}  // namespace unplug
