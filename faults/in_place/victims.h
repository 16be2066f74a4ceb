// Whom a power loss strikes.
#pragma once

#include "faults/in_place/writers.h"

namespace unplug::faults {

// Some running processes, with all their descendants, running or not.
class Victims {
 public:
  explicit Victims(std::vector<ProcessPtr> processes) : processes_(std::move(processes)) {}
  // Returns the victims of a cut of this directory: the running processes that have written below
  // it, but no ancestor of the caller. A tool that has ended, such as cp, is no victim.
  static Victims Below(const Writers::File& directory, const ProcessPtr& caller);

  bool Has(const ProcessPtr& process) const;
  // Returns the victim that a survivor has started, and from which this one descends.
  const Process& TopOf(const ProcessPtr& victim) const;

 private:
  std::vector<ProcessPtr> processes_;
};

}  // namespace unplug::faults
