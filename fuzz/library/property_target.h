// A user's property as a target.
#pragma once

#include "fuzz/core/case_file.h"
#include "fuzz/core/generate.h"
#include "unplug/property.h"

namespace unplug {

// What a property's runs count among their operations.
inline constexpr const char* kFileChanges = "file changes";
inline constexpr const char* kPromises = "promises";

// Throws BadInput.
fuzz::FaultLimits LimitsOf(const Options& options);

// An operation's first argument is the size that it was drawn at, and its last is the seed.
class PropertyTarget final : public fuzz::SimulatedTarget {
 public:
  // Throws BadInput for a bad option. A `watchdog` ends the process in a loop with no step.
  PropertyTarget(Property property, bool watchdog);

  std::vector<std::string> ProbeNames() const override { return property_.options.probes; }
  std::vector<std::string> OperationNames() const override { return {fuzz::kDrawnOperation}; }
  void Validate(const fuzz::Run& run) const override;
  fuzz::Workload Generate(uint64_t seed, faults::FaultSet faults) const override;
  bool Generates(const fuzz::Operation& operation) const override;
  void Redraw(fuzz::Operation& operation) const override;
  bool is_trusted() const override { return false; }
  std::unique_ptr<fuzz::Trial> Start(const fuzz::Run& run, faults::FiberPool& fibers,
                                     const fuzz::Narrator& narrator) const override;

  const Options& options() const { return property_.options; }
  const detail::Functions& functions() const { return property_.functions_; }
  bool has_watchdog() const { return watchdog_; }
  // Throws BadCase for text that the operation's type does not read.
  detail::Functions::Value ValueOf(const fuzz::Operation& operation) const;

 private:
  Property property_;
  bool watchdog_;
};

}  // namespace unplug
