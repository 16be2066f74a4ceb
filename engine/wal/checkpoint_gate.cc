#include "engine/wal/checkpoint_gate.h"

namespace unplug::engine {

void CheckpointGate::Hold::Release() {
  CheckpointGate* gate = std::exchange(gate_, nullptr);
  if (gate != nullptr && --gate->inside_[turn_] == 0) gate->left_.Notify();
}

CheckpointGate::Hold CheckpointGate::Enter() {
  const LatchGuard guard(latch_, LatchMode::kShared);
  ++inside_[turn_.read()];
  return {*this, turn_.read()};
}

void CheckpointGate::WaitForHolders() {
  LatchGuard guard(latch_);
  const uint32_t turn = std::exchange(turn_.write(), 1 - turn_.read());
  guard.Release();
  for (uint32_t epoch = left_.epoch(); inside_[turn].load() > 0; epoch = left_.epoch()) {
    env_.Hit(Probe::kCheckpointWaits);
    left_.Wait(epoch);
  }
}

}  // namespace unplug::engine
