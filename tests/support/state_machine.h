// rapidcheck state machines whose system runs in a simulated task.
#pragma once

#include <rapidcheck/state.h>

#include <functional>

#include "fuzz/targets/engine/sim_env.h"
#include "tests/support/property.h"

namespace unplug::testing {

// From `low` to `high`, both included. Shrinks towards `low`.
inline uint32_t Draw(uint32_t low, uint32_t high) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(low, high + 1));
}

// A System is made from a machine and its Env, and has Check(model), which follows each step. A
// step must be valid in any state, since shrinking takes others away.
template <typename Model, typename System>
class StateMachine {
 public:
  struct Step {
    std::string name;
    std::function<void(const Model& before, System&)> run;
    std::function<void(Model&)> apply = [](Model&) {};
  };

  static void Expect(const Model& start, Step (*draw)()) {
    ExpectProperty([&] {
      const auto next = [draw](const Model&) {
        return rc::gen::exec([draw]() -> std::shared_ptr<const Base> {
          return std::make_shared<const Command>(draw());
        });
      };
      // Drawn first, since rapidcheck's own state must not cross a switch of tasks.
      const auto commands = *rc::gen::scale(0.4, rc::state::gen::commands(start, next));
      InTask([&](faults::Machine& machine, engine::Env& env) {
        System system(machine, env);
        rc::state::runAll(commands, start, system);
      });
    });
  }

 private:
  using Base = rc::state::Command<Model, System>;

  class Command final : public Base {
   public:
    explicit Command(Step step) : step_(std::move(step)) {}
    void apply(Model& model) const override { step_.apply(model); }
    void run(const Model& before, System& system) const override {
      step_.run(before, system);
      system.Check(this->nextState(before));
    }
    void show(std::ostream& out) const override { out << step_.name; }

   private:
    Step step_;
  };

  static void InTask(const std::function<void(faults::Machine&, engine::Env&)>& body) {
    faults::FiberPool fibers;
    faults::Machine machine(fibers, faults::DiskState(faults::kPosix), {.step_budget = UINT32_MAX});
    std::optional<rc::detail::CaseResult> result;
    const std::optional<faults::Failure> failure = machine.scheduler.Run([&] {
      try {
        fuzz::SimEnv env(machine, {});
        body(machine, env);
      } catch (const rc::detail::CaseResult& thrown) {
        result = thrown;
      }
    });
    if (failure) RC_FAIL(failure->message);
    if (result) RC_FAIL(result->description);
  }
};

}  // namespace unplug::testing
