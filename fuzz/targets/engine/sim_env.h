// The engine's Env on a simulated machine.
#pragma once

#include <array>
#include <functional>

#include "engine/env/env.h"
#include "faults/sim/machine.h"

namespace unplug::fuzz {

using ProbeCounts = std::array<uint64_t, format::kProbeNames.size()>;

// The data directory is the root of the machine's disk. Used only from the machine's tasks.
class SimEnv final : public engine::Env {
 public:
  struct Options {
    uint64_t seed = 0;
    engine::Bug bug = engine::Bug::kNone;
    ProbeCounts* probes = nullptr;
    // Neither may throw.
    std::function<void(const format::Event&, engine::Where)> observer;
    std::function<void(format::Probe, engine::Where)> on_probe;
    std::string location;  // put before paths in messages
  };

  SimEnv(faults::Scheduler& scheduler, faults::Disk& disk, Options options);
  SimEnv(faults::Machine& machine, Options options)
      : SimEnv(machine.scheduler, machine.disk, std::move(options)) {}

  engine::IoResult Open(const std::string& path, OpenMode mode,
                        std::unique_ptr<engine::File>& file) override;
  engine::IoResult MakeDirectory(const std::string& path) override {
    return disk_.MakeDirectory(path);
  }
  engine::IoResult List(const std::string& path, std::vector<std::string>& names) override {
    return disk_.List(path, names);
  }
  engine::IoResult Rename(const std::string& from, const std::string& to) override {
    return disk_.Rename(from, to);
  }
  engine::IoResult Remove(const std::string& path) override { return disk_.Remove(path); }
  engine::IoResult SyncDirectory(const std::string& path, const char* site) override;
  std::string Locate(const std::string& path) const override;

  std::unique_ptr<engine::Task> Spawn(std::string_view name, std::function<void()> body) override;
  void Wait(const engine::WaitWord& word, uint32_t expected, uint64_t timeout_us) override;
  void WakeAll(const engine::WaitWord& word) override { scheduler_.WakeAll(&word); }
  uint64_t Random() override { return random_.Next(); }

 private:
  void OnPreempt(engine::Where where) override { scheduler_.StepAt(where); }
  void OnProbe(format::Probe probe, engine::Where where) override;
  void OnEvent(const format::Event& event, engine::Where where) override;
  void OnAt(engine::Where where) override { scheduler_.At(where); }

  faults::Scheduler& scheduler_;
  faults::Disk& disk_;
  const Options options_;
  faults::Random random_;
};

}  // namespace unplug::fuzz
