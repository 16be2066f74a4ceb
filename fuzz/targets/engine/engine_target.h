// The built-in engine as a target.
#pragma once

#include <memory>
#include <set>

#include "engine/env/bugs.h"
#include "fuzz/search/target.h"
#include "fuzz/workload/operations.h"

namespace unplug::fuzz {

class UserFile;

class EngineTarget final : public Target {
 public:
  struct Options {
    engine::Bug bug = engine::Bug::kNone;
    std::set<OperationKind> operations;  // empty for all
    std::shared_ptr<const UserFile> user_file;
    Settings settings;  // from which these come
  };

  explicit EngineTarget(Options options);

  void Validate(const Run& run) const override;
  Workload Generate(uint64_t seed, faults::FaultSet faults) const override;
  void Refine(Run& run, faults::FaultSet allowed) const override;
  bool Generates(const Operation& operation) const override;
  Settings SettingsFor(const Run& run) const override;
  std::unique_ptr<Trial> Start(const Run& run, const TrialContext& context) const override;

 private:
  Options options_;
};

}  // namespace unplug::fuzz
