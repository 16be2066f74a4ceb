#include "fuzz/targets/property/adapters/kernel_waits.h"

#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/single_threaded.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <bit>
#include <cerrno>
#include <cstdarg>

#include "fuzz/targets/property/adapters/replace.h"
#include "fuzz/targets/property/adapters/timeouts.h"

namespace unplug {
namespace {

faults::Scheduler& Scheduler() { return Simulation::Current().scheduler(); }

int Fail(int error) {
  errno = error;
  return -1;
}

// Waking more tasks than were asked for is allowed, since each looks at its word again.
long Futex(const uint32_t* word, int operation, uint32_t expected, const timespec* time) {
  if (operation == FUTEX_WAKE || operation == FUTEX_WAKE_BITSET) {
    Scheduler().WakeAll(word);
    return 0;
  }
  if (operation != FUTEX_WAIT && operation != FUTEX_WAIT_BITSET) return Fail(ENOSYS);
  Simulation::Current().StepIfShared();
  if (*word != expected) return Fail(EAGAIN);
  const uint64_t timeout_us = time == nullptr           ? kForever
                              : operation == FUTEX_WAIT ? TimeOf(*time).count()
                                                        : Until(time);
  const uint64_t start = Scheduler().now_us();
  Scheduler().Wait(word, timeout_us);
  return Scheduler().now_us() - start >= timeout_us ? Fail(ETIMEDOUT) : 0;
}

// `deadline` may be null for none.
int WaitFor(sem_t* semaphore, const timespec* deadline) {
  Simulation::Current().StepIfShared();
  while (sem_trywait(semaphore) != 0) {
    if (deadline != nullptr && Until(deadline) == 0) return Fail(ETIMEDOUT);
    Scheduler().Wait(semaphore, deadline == nullptr ? kForever : Until(deadline));
  }
  return 0;
}

void AwaitOnce(const pthread_once_t* once) {
  constexpr int kInProgress = 1;
  constexpr uint64_t kPollUs = 100;
  while ((*once & kInProgress) != 0) Scheduler().Wait(once, kPollUs);
}

}  // namespace

// NOLINTBEGIN(bugprone-exception-escape, readability-inconsistent-declaration-parameter-name)
UNPLUG_REPLACE(sem_wait, (sem_t * semaphore), (semaphore), , WaitFor(semaphore, nullptr))
UNPLUG_REPLACE(sem_timedwait, (sem_t * semaphore, const timespec* end), (semaphore, end), ,
               WaitFor(semaphore, end))
UNPLUG_REPLACE(sem_clockwait, (sem_t * semaphore, clockid_t clock, const timespec* end),
               (semaphore, clock, end), , WaitFor(semaphore, end))
UNPLUG_REPLACE(sem_post, (sem_t * semaphore), (semaphore), noexcept,
               (Scheduler().WakeAll(semaphore), Real_sem_post()(semaphore)))
UNPLUG_REPLACE(pthread_once, (pthread_once_t * once, void (*work)()), (once, work), ,
               (AwaitOnce(once), Real_pthread_once()(once, work)))

static long RealSyscall(long number, const std::array<long, 6>& a) {
  // No guard, since the wait at a static's guard comes here.
  static std::atomic<long (*)(long, ...)> real = nullptr;
  if (real == nullptr) real = reinterpret_cast<long (*)(long, ...)>(dlsym(RTLD_NEXT, "syscall"));
  return real.load()(number, a[0], a[1], a[2], a[3], a[4], a[5]);
}

extern "C" long syscall(long number, ...) noexcept {
  std::array<long, 6> arguments{};
  va_list list;
  va_start(list, number);
  for (long& argument : arguments) argument = va_arg(list, long);
  va_end(list);
  if (number != SYS_futex || Simulation::Find() == nullptr) return RealSyscall(number, arguments);
  return Futex(std::bit_cast<const uint32_t*>(arguments[0]),
               static_cast<int>(arguments[1]) & FUTEX_CMD_MASK, static_cast<uint32_t>(arguments[2]),
               std::bit_cast<const timespec*>(arguments[3]));
}
// NOLINTEND(bugprone-exception-escape, readability-inconsistent-declaration-parameter-name)

void AnnounceThreads() { __libc_single_threaded = 0; }

}  // namespace unplug
