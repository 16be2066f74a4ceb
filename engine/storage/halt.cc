#include "engine/storage/halt.h"

namespace unplug::engine {

void Halt::Stop(std::string_view reason) {
  State expected = State::kRunning;
  if (!state_.compare_exchange_strong(expected, State::kStoringReason)) return;
  env_.Report({.kind = EventKind::kHalt});
  reason_ = reason;
  state_ = State::kStopped;
  env_.Hit(Probe::kHalted);
}

void Halt::ThrowStopped() const {
  throw Error(ErrorCode::kStopped, "the engine has stopped, and recovers when opened again: {}",
              state_.load() == State::kStopped ? reason_ : "another client met an error");
}

}  // namespace unplug::engine
