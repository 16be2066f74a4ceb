// The files, tasks and threads that a property's code gets.
#include <gmock/gmock.h>
#include <semaphore.h>
#include <unplug/gtest.h>

#include <condition_variable>
#include <csignal>
#include <future>
#include <latch>
#include <semaphore>
#include <shared_mutex>
#include <thread>

#include "tests/library/own_directory.h"

namespace unplug {
namespace {

using namespace std::chrono_literals;

class Simulated : public testing::OwnDirectory {
 protected:
  // Runs the body on an empty disk, under many schedules.
  static Property Once(void (*body)(), const char* faults = "lose") {
    const auto run = [body](int) {
      File::OpenOrCreate("used");
      body();
    };
    return {rc::gen::just(0),
            run,
            [](const History<int>&) {},
            {.operations = 1, .lives = 1, .faults = faults, .runs = 100, .seed = 1}};
  }
};

int ErrnoOf(const std::function<void()>& action) {
  try {
    action();
  } catch (const std::system_error& error) {
    return error.code().value();
  }
  return 0;
}

TEST_F(Simulated, FilesBehaveAsOnLinux) {
  EXPECT_TRUE(Holds(Once([] {
    EXPECT_TRUE(MakeDirectory("/d/"));
    EXPECT_FALSE(MakeDirectory("d"));
    const File file = File::OpenOrCreate("d//./f");
    file.Write(2, "ab");
    file.Append("c");
    Link("d/f", "d/../g");
    Remove("d/f");
    file.Allocate(0, 6);
    EXPECT_EQ(File::Open("g").ReadAll(), std::string("\0\0abc\0", 6));
    EXPECT_EQ(List("."), (std::vector<std::string>{"d", "g", "used"}));
    EXPECT_EQ(ErrnoOf([] { File::Open("d/f"); }), ENOENT);
    EXPECT_EQ(ErrnoOf([] { File::OpenOrCreate(""); }), ENOENT);
    EXPECT_EQ(ErrnoOf([] { File::Open("d"); }), EISDIR);
    EXPECT_EQ(ErrnoOf([] { MakeDirectory("g"); }), EEXIST);
    EXPECT_EQ(ErrnoOf([] { Rename("d", "d/e"); }), EINVAL);
    EXPECT_EQ(ErrnoOf([] { Rename("g", "d"); }), EISDIR);
    EXPECT_EQ(ErrnoOf([] { SyncDirectory("g"); }), ENOTDIR);
    EXPECT_EQ(ErrnoOf([&] { file.Write(UINT64_MAX, "x"); }), EFBIG);
  })));
}

TEST_F(Simulated, ShortAndInterruptedCallsAreMadeWhole) {
  const auto body = [] {
    const File file = File::OpenOrCreate("f");
    for (size_t length = 3000; length < 300'000; length += 3000) {
      file.Append(std::string(3000, 'x'));
      UNPLUG_CHECK(file.ReadAll() == std::string(length, 'x'));
    }
  };
  EXPECT_TRUE(Holds(Once(body, "io-error")));
}

TEST_F(Simulated, NothingWorksOutsideAProperty) {
  EXPECT_THROW(File::Open("f"), std::logic_error);
  EXPECT_THROW(Promise(), std::logic_error);
  EXPECT_THROW(Yield(), std::logic_error);
}

TEST_F(Simulated, AFileFromBeforeACrashIsRefused) {
  const Result result = Check(Once([] {
    static const File kKept = File::Open("used");
    kKept.Append("x");
  }));
  EXPECT_THAT(result.report, ::testing::HasSubstr("opened before the last crash"));
}

// Two threads add one each. Unless `whole`, they let go of the lock between reading and writing.
template <typename Lock>
void CountToTwo(bool whole) {
  Lock mutex;
  int count = 0;
  const auto add = [&] {
    std::unique_lock lock(mutex);
    const int seen = count;
    if (!whole) lock.unlock();
    std::this_thread::yield();
    if (!whole) lock.lock();
    count = seen + 1;
  };
  {
    const std::jthread first(add);
    const Task second("second", add);
  }
  UNPLUG_CHECK(count == 2);
}

template <typename Lock>
using EachLock = Simulated;
using LockTypes = ::testing::Types<Mutex, std::mutex, std::recursive_mutex, std::shared_mutex>;
TYPED_TEST_SUITE(EachLock, LockTypes);

TYPED_TEST(EachLock, KeepsOthersOutAndARaceAroundItIsFound) {
  EXPECT_TRUE(Holds(this->Once([] { CountToTwo<TypeParam>(true); })));
  EXPECT_EQ(Check(this->Once([] { CountToTwo<TypeParam>(false); })).kind, "check-failed");
}

template <typename Lock, typename Variable>
void HandOver(bool looks_first) {
  Lock mutex;
  Variable changed;
  bool ready = false;
  const std::jthread giver([&] {
    const std::scoped_lock lock(mutex);
    ready = true;
    changed.notify_one();
  });
  std::unique_lock lock(mutex);
  if (!looks_first) changed.wait(lock);
  changed.wait(lock, [&] { return ready; });
}

TEST_F(Simulated, ALostWakeUpIsADeadlock) {
  EXPECT_TRUE(Holds(Once([] { HandOver<Mutex, Condition>(true); })));
  EXPECT_TRUE(Holds(Once([] { HandOver<std::mutex, std::condition_variable>(true); })));
  EXPECT_EQ(Check(Once([] { HandOver<Mutex, Condition>(false); })).kind, "deadlock");
  EXPECT_EQ(Check(Once([] { HandOver<std::mutex, std::condition_variable>(false); })).kind,
            "deadlock");
}

TEST_F(Simulated, TheStandardClocksAreVirtual) {
  EXPECT_TRUE(Holds(Once([] {
    const auto start = std::chrono::steady_clock::now();
    const time_t first_second = time(nullptr);
    std::this_thread::sleep_for(24h);
    usleep(2'000'000);
    EXPECT_EQ(time(nullptr) - first_second, 24 * 3600 + 2);
    std::mutex mutex;
    std::unique_lock lock(mutex);
    EXPECT_FALSE(std::condition_variable().wait_for(lock, 24h, [] { return false; }));
    EXPECT_EQ(std::chrono::round<std::chrono::hours>(std::chrono::steady_clock::now() - start),
              48h);
  })));
}

TEST_F(Simulated, AThreadHasAnIdOfItsOwnAndAGlobalCanJoinIt) {
  EXPECT_TRUE(Holds(Once([] {
    auto& thread = Global<std::jthread>();
    thread = std::jthread(
        [outer = std::this_thread::get_id()] { EXPECT_NE(std::this_thread::get_id(), outer); });
    EXPECT_EQ(pthread_setname_np(thread.native_handle(), "other"), 0);
  })));
}

TEST_F(Simulated, EachThreadHasItsOwnErrno) {
  EXPECT_TRUE(Holds(Once([] {
    const auto keep = [](int error) {
      errno = error;
      std::this_thread::sleep_for(1ms);
      EXPECT_EQ(errno, error);
    };
    const std::jthread other(keep, ENOENT);
    keep(EIO);
  })));
}

TEST_F(Simulated, EachThreadHasItsOwnSpecificValueWhichEndsWithIt) {
  EXPECT_TRUE(Holds(Once([] {
    pthread_key_t key{};
    ASSERT_EQ(pthread_key_create(&key, [](void* count) { ++*static_cast<int*>(count); }), 0);
    std::array<int, 2> destructions{};
    const auto keep = [&](int* own) {
      EXPECT_EQ(pthread_getspecific(key), nullptr);
      pthread_setspecific(key, own);
      std::this_thread::sleep_for(1ms);
      EXPECT_EQ(pthread_getspecific(key), own);
    };
    std::thread other(keep, &destructions.back());
    keep(&destructions.front());
    other.join();
    EXPECT_THAT(destructions, ::testing::ElementsAre(0, 1));
    pthread_key_delete(key);
    ASSERT_EQ(pthread_key_create(&key, nullptr), 0);
    EXPECT_EQ(pthread_getspecific(key), nullptr);
    pthread_key_delete(key);
  })));
}

TEST_F(Simulated, EachThreadHasItsOwnThreadLocalsWhichEndWithIt) {
  EXPECT_TRUE(Holds(Once([] {
    const auto shared = std::make_shared<int>();
    const auto keep = [&](int own) {
      thread_local int number = 7;
      thread_local std::shared_ptr<int> held;
      EXPECT_EQ(std::exchange(number, own), 7);
      EXPECT_EQ(std::exchange(held, shared), nullptr);
      std::this_thread::sleep_for(1ms);
      EXPECT_EQ(number, own);
    };
    std::thread one(keep, 1);
    std::thread two(keep, 2);
    one.join();
    two.join();
    EXPECT_EQ(shared.use_count(), 1);
  })));
}

TEST_F(Simulated, LocksThatCheckForErrorsReturnThem) {
  EXPECT_TRUE(Holds(Once([] {
    pthread_mutex_t mutex = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
    EXPECT_EQ(pthread_mutex_unlock(&mutex), EPERM);
    EXPECT_EQ(pthread_mutex_lock(&mutex), 0);
    EXPECT_EQ(pthread_mutex_lock(&mutex), EDEADLK);
    EXPECT_EQ(pthread_mutex_trylock(&mutex), EBUSY);
    std::thread([&] { EXPECT_EQ(pthread_mutex_unlock(&mutex), EPERM); }).join();
    EXPECT_EQ(pthread_mutex_unlock(&mutex), 0);
    pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
    EXPECT_EQ(pthread_rwlock_wrlock(&lock), 0);
    EXPECT_EQ(pthread_rwlock_rdlock(&lock), EDEADLK);
    EXPECT_EQ(pthread_rwlock_unlock(&lock), 0);
  })));
}

TEST_F(Simulated, GlibcCanBeAskedAboutAThread) {
  EXPECT_TRUE(Holds(Once([] {
    pthread_attr_t attributes{};
    ASSERT_EQ(pthread_getattr_np(pthread_self(), &attributes), 0);
    void* stack = nullptr;
    size_t bytes = 0;
    pthread_attr_getstack(&attributes, &stack, &bytes);
    pthread_attr_destroy(&attributes);
    EXPECT_LT(static_cast<char*>(__builtin_frame_address(0)) - static_cast<char*>(stack), bytes);
    std::array<char, 16> name{};
    EXPECT_EQ(pthread_setname_np(pthread_self(), "writer"), 0);
    EXPECT_EQ(pthread_getname_np(pthread_self(), name.data(), name.size()), 0);
    EXPECT_STREQ(name.data(), "writer");
    int policy = 0;
    sched_param priority{};
    clockid_t clock{};
    cpu_set_t cores{};
    EXPECT_EQ(pthread_getschedparam(pthread_self(), &policy, &priority), 0);
    EXPECT_EQ(pthread_getcpuclockid(pthread_self(), &clock), 0);
    EXPECT_EQ(pthread_getaffinity_np(pthread_self(), sizeof(cores), &cores), 0);
    EXPECT_EQ(pthread_kill(pthread_self(), 0), 0);
    EXPECT_EQ(pthread_join(pthread_self(), nullptr), EDEADLK);
    pthread_t sleeper{};
    pthread_create(
        &sleeper, nullptr, [](void* result) { return std::this_thread::sleep_for(1s), result; },
        nullptr);
    EXPECT_EQ(pthread_tryjoin_np(sleeper, nullptr), EBUSY);
    const timespec later{time(nullptr) + 2, 0};
    EXPECT_EQ(pthread_timedjoin_np(sleeper, nullptr, &later), 0);
  })));
}

TEST_F(Simulated, FuturesAndSemaphoresWaitForOtherTasks) {
  EXPECT_TRUE(Holds(Once([] {
    std::future<int> answer =
        std::async(std::launch::async, [] { return std::this_thread::sleep_for(1s), 7; });
    EXPECT_EQ(answer.wait_for(1ms), std::future_status::timeout);
    EXPECT_EQ(answer.get(), 7);
    std::latch ready(1);
    sem_t posted{};
    sem_init(&posted, 0, 0);
    const std::jthread other([&] {
      std::this_thread::sleep_for(1s);
      ready.count_down();
      std::this_thread::sleep_for(1s);
      sem_post(&posted);
    });
    ready.wait();
    EXPECT_EQ(sem_wait(&posted), 0);
  })));
}

TEST_F(Simulated, ASecondTaskWaitsForWhatIsDoneOnce) {
  EXPECT_TRUE(Holds(Once([] {
    std::once_flag once;
    int count = 0;
    const auto use = [&] {
      std::call_once(once, [&] { std::this_thread::sleep_for(1ms), ++count; });
      static const int kSlow = (std::this_thread::sleep_for(1ms), 1);
      EXPECT_EQ(count, kSlow);
    };
    const std::jthread other(use);
    use();
  })));
}

TEST_F(Simulated, ADetachedTaskEndsWithItsLife) {
  EXPECT_TRUE(Holds(Once([] {
    std::thread([] {
      for (;;) Sleep(1s);
    }).detach();
  })));
}

TEST_F(Simulated, RealThreadsStillWorkOutside) {
  std::mutex mutex;
  int count = 0;
  const auto add = [&] {
    for (int i = 0; i < 10'000; ++i) {
      const std::scoped_lock lock(mutex);
      ++count;
    }
  };
  std::thread other(add);
  add();
  other.join();
  EXPECT_EQ(count, 20'000);
}

}  // namespace
}  // namespace unplug
