// The switch that stops an engine after an error that cannot be undone. A stopped engine writes no
// page and no WAL; opening the directory again recovers it.
#pragma once

#include <atomic>
#include <string>

#include "engine/env/env.h"
#include "engine/env/error.h"

namespace unplug::engine {

class Halt {
 public:
  explicit Halt(Env& env) : env_(env) {}

  // Stops the engine. The first reason is kept.
  void Stop(std::string_view reason);
  bool stopped() const { return state_.load() != State::kRunning; }

  // Throws kStopped if the engine has stopped.
  void Check() const {
    if (stopped()) ThrowStopped();
  }

  // Runs steps that must all happen: any failure stops the engine.
  template <typename Steps>
  void Critical(const Steps& steps) {
    try {
      steps();
    } catch (const Error& error) {
      Stop(error.what());
      ThrowStopped();
    } catch (...) {
      Stop("an internal error in a critical section");
      throw;
    }
  }

 private:
  enum class State : uint8_t { kRunning, kStoringReason, kStopped };

  [[noreturn]] void ThrowStopped() const;

  Env& env_;
  std::atomic<State> state_{State::kRunning};
  std::string reason_;
};

}  // namespace unplug::engine
