// Lets an operation of several steps keep a checkpoint from passing while it is half done.
#pragma once

#include <array>
#include <atomic>
#include <utility>

#include "engine/env/latch.h"

namespace unplug::engine {

// Entering never waits. The checkpoint waits only for those that were inside when it arrived.
class CheckpointGate {
 public:
  class [[nodiscard]] Hold {
   public:
    Hold() = default;
    Hold(CheckpointGate& gate, uint32_t turn) : gate_(&gate), turn_(turn) {}
    Hold(Hold&& other) noexcept : gate_(std::exchange(other.gate_, nullptr)), turn_(other.turn_) {}
    ~Hold() { Release(); }
    void Release();

   private:
    CheckpointGate* gate_ = nullptr;
    uint32_t turn_ = 0;
  };

  explicit CheckpointGate(Env& env) : env_(env), latch_(env), left_(env) {}

  Hold Enter();
  // Waits until all who hold the gate now have left. One caller at a time.
  void WaitForHolders();

 private:
  Env& env_;
  Latch latch_;
  Guarded<uint32_t> turn_{latch_};  // which of the two counts newcomers join
  std::array<std::atomic<uint32_t>, 2> inside_{};
  Signal left_;
};

}  // namespace unplug::engine
