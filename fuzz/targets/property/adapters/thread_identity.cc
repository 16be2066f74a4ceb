#include "fuzz/targets/property/adapters/thread_identity.h"

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <climits>
#include <csignal>

#include "fuzz/targets/property/adapters/replace.h"
#include "fuzz/targets/property/fixture.h"

namespace unplug {
namespace {

// pthread keys belong to the process, and so must this table.
struct Key {
  std::atomic<uint64_t> generation = 0;  // zero unless the program has made it
  std::atomic<void (*)(void*)> destructor = nullptr;
};
std::array<Key, PTHREAD_KEYS_MAX> keys;

// A sanitizer makes its keys before this is set, and must go on seeing those of the real thread.
bool program_has_started = false;
[[gnu::used, gnu::section(".preinit_array")]] void (*const kMarkStart)() = [] {
  program_has_started = true;
};

struct Value {
  uint64_t generation = 0;
  void* pointer = nullptr;
};
struct Values : std::map<std::pair<faults::TaskId, pthread_key_t>, Value> {};
struct Names : std::map<pthread_t, std::string> {};

// Reads nothing but the table, since a sanitizer asks while it allocates.
bool IsOfProgram(pthread_key_t key) { return key < keys.size() && keys[key].generation != 0; }

Value& ValueOf(pthread_key_t key) {
  Value& value = Fixture<Values>()[{Simulation::Current().scheduler().current(), key}];
  // The key may have been deleted, and made again.
  if (value.generation != keys.at(key).generation) value = {keys.at(key).generation};
  return value;
}

int SetValue(pthread_key_t key, const void* pointer) {
  ValueOf(key).pointer = const_cast<void*>(pointer);
  return 0;
}

constexpr size_t kMaxNameBytes = 16;  // with its zero

int SetName(pthread_t thread, std::string_view name) {
  if (name.size() >= kMaxNameBytes) return ERANGE;
  Fixture<Names>()[thread] = name;
  return 0;
}

int GetName(pthread_t thread, char* name, size_t bytes) {
  if (bytes < kMaxNameBytes) return ERANGE;
  name[Fixture<Names>()[thread].copy(name, bytes - 1)] = '\0';
  return 0;
}

}  // namespace

void DestroySpecificValues() {
  const faults::TaskId task = Simulation::Current().scheduler().current();
  Values& values = Fixture<Values>();
  // A destructor may set a value again.
  for (int round = 0; round < PTHREAD_DESTRUCTOR_ITERATIONS; ++round) {
    for (auto own = values.lower_bound({task, 0}); own != values.end() && own->first.first == task;
         ++own) {
      const pthread_key_t key = own->first.second;
      void* const pointer = std::exchange(ValueOf(key).pointer, nullptr);
      if (void (*destructor)(void*) = keys.at(key).destructor;
          pointer != nullptr && destructor != nullptr)
        destructor(pointer);
    }
  }
}

// NOLINTBEGIN(bugprone-exception-escape, bugprone-macro-parentheses,
// readability-inconsistent-declaration-parameter-name)
UNPLUG_FIND_REAL(int, pthread_key_create, (pthread_key_t*, void (*)(void*)))
extern "C" int pthread_key_create(pthread_key_t* key, void (*destructor)(void*)) noexcept {
  static std::atomic<uint64_t> generations = 0;
  const int error = Real_pthread_key_create()(key, destructor);
  if (error != 0 || !program_has_started) return error;
  keys.at(*key).generation = ++generations;
  keys.at(*key).destructor = destructor;
  return 0;
}

UNPLUG_FIND_REAL(int, pthread_key_delete, (pthread_key_t))
extern "C" int pthread_key_delete(pthread_key_t key) noexcept {
  if (IsOfProgram(key)) keys.at(key).generation = 0;
  return Real_pthread_key_delete()(key);
}

UNPLUG_REPLACE_AS(void*, pthread_getspecific, (pthread_key_t key), (key), noexcept,
                  IsOfProgram(key) ? ValueOf(key).pointer : Real_pthread_getspecific()(key))
UNPLUG_REPLACE(pthread_setspecific, (pthread_key_t key, const void* pointer), (key, pointer),
               noexcept,
               IsOfProgram(key) ? SetValue(key, pointer) : Real_pthread_setspecific()(key, pointer))

UNPLUG_REPLACE_AS(pthread_t, pthread_self, (), (), noexcept,
                  HandleOf(Simulation::Current().scheduler().current()))

// glibc would take a task's pthread_t for an address. So each of its functions that gets one is
// either answered here, or asked about the real thread, on which all tasks run.
static pthread_t RealThread(pthread_t thread) {
  return TaskOf(thread) ? Real_pthread_self()() : thread;
}

#define UNPLUG_ASK_REAL_THREAD(name, parameters, ...)                           \
  UNPLUG_REPLACE(name, parameters, (RealThread(thread), __VA_ARGS__), noexcept, \
                 Real_##name()(RealThread(thread), __VA_ARGS__))
#define UNPLUG_ANSWER(name, parameters, answer, ...) \
  UNPLUG_REPLACE(name, parameters, (RealThread(thread), __VA_ARGS__), noexcept, answer)

UNPLUG_ASK_REAL_THREAD(pthread_getaffinity_np, (pthread_t thread, size_t bytes, cpu_set_t* cores),
                       bytes, cores)
UNPLUG_ASK_REAL_THREAD(pthread_getcpuclockid, (pthread_t thread, clockid_t* clock), clock)
UNPLUG_ASK_REAL_THREAD(pthread_getschedparam,
                       (pthread_t thread, int* policy, sched_param* priority), policy, priority)
UNPLUG_ASK_REAL_THREAD(pthread_kill, (pthread_t thread, int signal), signal)
UNPLUG_ASK_REAL_THREAD(pthread_sigqueue, (pthread_t thread, int signal, const sigval value), signal,
                       value)
UNPLUG_ANSWER(pthread_getname_np, (pthread_t thread, char* name, size_t bytes),
              GetName(thread, name, bytes), name, bytes)
UNPLUG_ANSWER(pthread_setname_np, (pthread_t thread, const char* name), SetName(thread, name), name)
UNPLUG_ANSWER(pthread_setaffinity_np, (pthread_t thread, size_t bytes, const cpu_set_t* cores), 0,
              bytes, cores)
UNPLUG_ANSWER(pthread_setschedparam, (pthread_t thread, int policy, const sched_param* priority), 0,
              policy, priority)
UNPLUG_ANSWER(pthread_setschedprio, (pthread_t thread, int priority), 0, priority)
UNPLUG_REPLACE(pthread_cancel, (pthread_t thread), (thread), ,
               TaskOf(thread) ? ENOTSUP : Real_pthread_cancel()(thread))

UNPLUG_FIND_REAL(int, pthread_getattr_np, (pthread_t, pthread_attr_t*))
extern "C" int pthread_getattr_np(pthread_t thread, pthread_attr_t* attributes) noexcept {
  const int error = Real_pthread_getattr_np()(RealThread(thread), attributes);
  const Simulation* simulation = Simulation::Find();
  const std::optional<faults::TaskId> task = TaskOf(thread);
  if (error != 0 || simulation == nullptr || !task || simulation->scheduler().HasEnded(*task))
    return error;
  const std::span<std::byte> stack = simulation->scheduler().StackOf(*task);
  return pthread_attr_setstack(attributes, stack.data(), stack.size());
}
// NOLINTEND(bugprone-exception-escape, bugprone-macro-parentheses,
// readability-inconsistent-declaration-parameter-name)

}  // namespace unplug
