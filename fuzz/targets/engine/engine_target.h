// The built-in engine as a target.
#pragma once

#include <memory>
#include <set>

#include "engine/env/bugs.h"
#include "fuzz/core/target.h"
#include "fuzz/targets/engine/operations.h"

namespace unplug::fuzz {

class UserFile;

bool LoadsUserFile(const Run& run);

class EngineTarget final : public SimulatedTarget {
 public:
  struct Options {
    engine::Bug bug = engine::Bug::kNone;
    std::set<OperationKind> operations;  // empty for all
    std::shared_ptr<const UserFile> user_file;
  };

  explicit EngineTarget(Options options);

  std::vector<std::string> ProbeNames() const override;
  std::vector<std::string> OperationNames() const override {
    return {kOperationNames.begin(), kOperationNames.end()};
  }
  void Validate(const Run& run) const override;
  Workload Generate(uint64_t seed, faults::FaultSet faults) const override;
  bool Generates(const Operation& operation) const override;
  Knobs PlainKnobs() const override;
  std::unique_ptr<Trial> Start(const Run& run, faults::FiberPool& fibers,
                               const Narrator& narrator) const override;

 private:
  Options options_;
};

}  // namespace unplug::fuzz
