// A user's property as a target.
#pragma once

#include "fuzz/case/case_file.h"
#include "fuzz/search/generate.h"
#include "fuzz/search/target.h"
#include "fuzz/targets/property/case_names.h"
#include "unplug/property.h"

namespace unplug {

// What a property's runs count among their operations.
inline constexpr const char* kFileChanges = "file changes";
inline constexpr const char* kPromises = "promises";

// Returns the faults and the profile that the options name, or throws BadInput.
fuzz::FaultLimits LimitsOf(const Options& options);

// An operation's first argument is the size that it was drawn at, and its last is the seed.
class PropertyTarget final : public fuzz::Target {
 public:
  // Throws BadInput for a bad option. A `watchdog` ends the process in a loop with no step.
  PropertyTarget(Property property, bool watchdog);

  void Validate(const fuzz::Run& run) const override;
  fuzz::Workload Generate(uint64_t seed, faults::FaultSet faults) const override;
  bool Generates(const fuzz::Operation& operation) const override;
  void Redraw(fuzz::Operation& operation) const override;
  std::unique_ptr<fuzz::Trial> Start(const fuzz::Run& run,
                                     const fuzz::TrialContext& context) const override;

  const Options& options() const { return property_.options; }
  const detail::Functions& functions() const { return property_.functions_; }
  bool has_watchdog() const { return watchdog_; }
  // Returns the operation as the user's type. Throws BadCase for text that the operation's type
  // does not read.
  detail::Functions::Value ValueOf(const fuzz::Operation& operation) const;

 private:
  Property property_;
  bool watchdog_;
};

}  // namespace unplug
