#include "engine/server/thread_pool.h"

#include <sched.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <cerrno>

#include "engine/env/error.h"
#include "engine/env/sleep_notice.h"

namespace unplug::engine {
namespace {

// With one, a processor idles whenever the kernel has put two of the threads on another.
constexpr size_t kTurnsPerProcessor = 4;
constexpr std::chrono::seconds kSpareLife{10};

size_t Processors() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof(allowed), &allowed) == 0
             ? CPU_COUNT(&allowed)
             : std::max(std::thread::hardware_concurrency(), 1U);
}

}  // namespace

ThreadPool::ThreadPool()
    : events_(epoll_create1(EPOLL_CLOEXEC)),
      ending_(eventfd(0, EFD_CLOEXEC)),
      free_turns_(kTurnsPerProcessor * Processors()) {
  epoll_event end{.events = EPOLLIN};
  if (epoll_ctl(events_.get(), EPOLL_CTL_ADD, ending_.get(), &end) != 0)
    throw SystemError("create", "epoll", errno);
  const std::scoped_lock lock(mutex_);
  AddThread();
}

ThreadPool::~ThreadPool() {
  {
    const std::scoped_lock lock(mutex_);
    ends_ = true;
  }
  turn_freed_.notify_all();
  eventfd_write(ending_.get(), 1);
}

bool ThreadPool::RunWhenReadable(int descriptor, const Job& job) {
  epoll_event event{EPOLLIN | EPOLLONESHOT, {.ptr = const_cast<Job*>(&job)}};
  return epoll_ctl(events_.get(), EPOLL_CTL_MOD, descriptor, &event) == 0 ||
         epoll_ctl(events_.get(), EPOLL_CTL_ADD, descriptor, &event) == 0;
}

void ThreadPool::Supervise() {
  const std::scoped_lock lock(mutex_);
  const uint64_t round = round_++;
  workers_.remove_if([](const Worker& worker) { return worker.ended.load(); });
  for (Worker& worker : workers_) {
    if (const uint64_t since = worker.busy_since; since != 0 && since < round) PassTurn(worker);
  }
  AddThread();
}

void ThreadPool::PassTurn(Worker& worker) {
  if (!worker.has_turn.exchange(false)) return;
  ++free_turns_;
  turn_freed_.notify_one();
  AddThread();
}

void ThreadPool::AddThread() {
  for (; spares_ < free_turns_ && !ends_; ++spares_) {
    Worker& worker = workers_.emplace_back();
    try {
      worker.thread = std::jthread([this, &worker] { Work(worker); });
    } catch (const std::system_error&) {
      // The machine has no thread left. Supervise tries again.
      workers_.pop_back();
      return;
    }
  }
}

bool ThreadPool::AwaitTurn(Worker& worker) {
  std::unique_lock lock(mutex_);
  turn_freed_.wait_for(lock, kSpareLife, [&] { return free_turns_ > 0 || ends_; });
  --spares_;
  if (free_turns_ == 0 || ends_) return false;
  --free_turns_;
  return worker.has_turn = true;
}

void ThreadPool::Work(Worker& worker) {
  // Waking then preempts nobody, so a local client sends all its queries before any is answered.
  const sched_param no_priority{};
  if (sched_getscheduler(0) == SCHED_OTHER) sched_setscheduler(0, SCHED_BATCH, &no_priority);
  const SleepListener listener([&] {
    if (!worker.has_turn) return;
    const std::scoped_lock lock(mutex_);
    PassTurn(worker);
  });
  for (bool needed = AwaitTurn(worker); needed;) {
    // One at a time, so that no ready client waits behind a job that sleeps.
    epoll_event event{};
    if (epoll_wait(events_.get(), &event, 1, -1) != 1) continue;
    if (event.data.ptr == nullptr) break;
    worker.busy_since.store(round_, std::memory_order_relaxed);
    (*static_cast<const Job*>(event.data.ptr))();
    worker.busy_since.store(0, std::memory_order_relaxed);
    if (worker.has_turn) continue;
    {
      const std::scoped_lock lock(mutex_);
      ++spares_;
    }
    needed = AwaitTurn(worker);
  }
  worker.ended = true;
}

}  // namespace unplug::engine
