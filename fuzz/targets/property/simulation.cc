#include "fuzz/targets/property/simulation.h"

#include <cxxabi.h>
#include <fmt/core.h>
#include <rapidcheck/detail/Results.h>

#include <algorithm>
#include <atomic>

#include "unplug/marks.h"

namespace unplug {
namespace {

std::string NameOf(const std::type_info* type) {
  if (type == nullptr) return "something";
  const std::unique_ptr<char, void (*)(void*)> name(
      abi::__cxa_demangle(type->name(), nullptr, nullptr, nullptr), std::free);
  return name ? name.get() : type->name();
}

uint64_t NextNumber() {
  static std::atomic<uint64_t> last = 0;
  return ++last;
}

// A check that fails in a destructor has made its finding by the time that its exception gets here.
void KeepFindingsAtTerminate() {
  static const std::terminate_handler kEarlier = std::set_terminate([] {
    if (Simulation* simulation = Simulation::Find();
        simulation != nullptr && simulation->scheduler().failed())
      simulation->scheduler().Wait(simulation);
    kEarlier();
  });
}

}  // namespace

Simulation::Simulation(faults::Machine& machine, const Setting& setting)
    : machine_(machine), setting_(setting), number_(NextNumber()), random_(setting.seed) {
  KeepFindingsAtTerminate();
  scheduler().RunAsProcess(this);
}

Simulation::~Simulation() { scheduler().RunAsProcess(nullptr); }

Simulation& Simulation::Current() {
  if (Simulation* simulation = Find()) return *simulation;
  throw std::logic_error(
      "unplug's files and tasks work only inside a property's functions; for a std::thread that "
      "starts there, link unplug::threads");
}

std::chrono::microseconds Simulation::now() const {
  return setting_.start + std::chrono::microseconds(scheduler().now_us());
}

void Simulation::Say(std::string_view words) const {
  fuzz::Say(setting_.trace, scheduler(), words);
}

void Simulation::Probe(std::string_view name) {
  const auto known = probe_numbers_.try_emplace(std::string(name), probe_numbers_.size()).first;
  ++setting_.probes[known->first];
  if (setting_.trace) Say(fmt::format("rare path: {}", name));
  scheduler().Mark(known->second);
}

void Simulation::FailCheck(faults::Failure failure) {
  if (setting_.checks_count) scheduler().Fail(std::move(failure));
  throw CheckFailure();
}

Simulation::Ending Simulation::Threw(Role role, const std::string& type, const std::string& message,
                                     bool excusable) {
  const std::string words = fmt::format("{} was thrown{}", type, message);
  // One that leaves a real thread ends the process.
  const bool excused = excusable && role != Role::kTask && disk().has_failed_a_call();
  if (setting_.checks_count && !excused)
    scheduler().Fail({role == Role::kRecovery ? "recovery-failed" : "assertion", type, words,
                      "no exception that no fault explains"});
  Say(words);
  return Ending::kThrew;
}

Simulation::Ending Simulation::Call(Role role, const std::function<void()>& code) try {
  try {
    code();
  } catch (const rc::detail::CaseResult& result) {
    if (result.type == rc::detail::CaseResult::Type::Failure)
      FailCheck({"check-failed", result.description.substr(0, result.description.find('\n')),
                 result.description});
    // RC_PRE and RC_SUCCEED may end an operation, and must not leave a state unchecked.
    if (role == Role::kRecovery)
      throw std::logic_error(
          "RC_PRE and RC_SUCCEED cannot skip a recovery; return from it instead");
    return Ending::kThrew;
  }
  return Ending::kReturned;
} catch (const CheckFailure&) {
  return Ending::kFailedCheck;
} catch (const std::exception& error) {
  return Threw(role, NameOf(&typeid(error)), fmt::format(": {}", error.what()),
               dynamic_cast<const std::logic_error*>(&error) == nullptr);
} catch (...) {
  return Threw(role, NameOf(abi::__cxa_current_exception_type()), "", /*excusable=*/true);
}

faults::TaskId Simulation::Spawn(std::string name, std::function<void()> body) {
  ++tasks_;
  // Only the task itself may destroy what its body holds. If it is left behind, that leaks.
  auto* held = new std::function<void()>(std::move(body));
  return scheduler().Spawn(std::move(name), [this, held] {
    Call(Role::kTask, *held);
    delete held;
    Call(Role::kTask, [this] { DestroyThreadLocals(); });
    --tasks_;
  });
}

void Simulation::AtTaskEnd(std::function<void()> destroy) {
  at_task_end_[scheduler().current()].push_back(std::move(destroy));
}

void Simulation::DestroyThreadLocals() {
  // One destructor may make another variable.
  for (auto& left = at_task_end_[scheduler().current()]; !left.empty();) {
    const std::function<void()> destroy = std::move(left.back());
    left.pop_back();
    destroy();
  }
}

void* Simulation::Global(const void* key, std::shared_ptr<void> (*make)(), bool lasts) {
  const auto find = [&] {
    return std::ranges::find_if(globals_, [&](const auto& global) { return global.first == key; });
  };
  if (const auto known = find(); known != globals_.end()) return known->second.get();
  std::shared_ptr<void> made = make();
  // Another task may have been faster.
  if (find() == globals_.end())
    globals_.emplace(lasts ? globals_.begin() : globals_.end(), key, std::move(made));
  return find()->second.get();
}

void Simulation::DestroyGlobals() {
  while (!globals_.empty()) {
    const std::shared_ptr<void> last = std::move(globals_.back().second);
    globals_.pop_back();
  }
}

void Promise(std::string_view note) { PromiseLater(std::string(note))(); }

std::function<void()> PromiseLater(std::string note) {
  Simulation& simulation = Simulation::Current();
  if (!simulation.promiser())
    throw std::logic_error(
        "only the task that runs an operation can promise it; give another task a PromiseLater");
  return [promiser = simulation.promiser(), note = std::move(note), number = simulation.number()] {
    if (Simulation::Current().number() != number)
      throw std::logic_error("a PromiseLater was made before the last crash");
    promiser(note);
  };
}

void Probe(std::string_view name) {
  if (Simulation* simulation = Simulation::Find()) simulation->Probe(name);
}

void Say(std::string_view words) { Simulation::Current().Say(words); }

void Fail(std::string_view check, std::string_view particulars, std::source_location where) {
  detail::FailAt(check, particulars, where.file_name(), static_cast<int>(where.line()));
}

void detail::FailAt(std::string_view check, std::string_view particulars, std::string_view file,
                    int line) {
  const std::string message =
      particulars.empty() ? fmt::format("{} does not hold", check) : std::string(particulars);
  Simulation* simulation = Simulation::Find();
  if (simulation == nullptr) throw std::logic_error(fmt::format("{}:{}: {}", file, line, message));
  simulation->FailCheck({"check-failed", std::string(check), message, std::string(check), "",
                         fmt::format("{}:{}", file, line)});
}

}  // namespace unplug

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" int __cxa_thread_atexit_impl(void (*destroy)(void*), void* variable, void* library);

// The compiler calls this when it has made a thread_local variable. The first task uses the real
// thread's variables.
extern "C" int __cxxabiv1::__cxa_thread_atexit(void (*destroy)(void*), void* variable,
                                               void* library) noexcept {
  unplug::Simulation* simulation = unplug::Simulation::Find();
  if (simulation == nullptr || simulation->scheduler().current() == 0)
    return __cxa_thread_atexit_impl(destroy, variable, library);
  simulation->AtTaskEnd([=] { destroy(variable); });
  return 0;
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
