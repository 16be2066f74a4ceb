// Whom a power loss strikes.
#pragma once

#include "faults/in_place/writers.h"

namespace unplug::faults {

class Victims {
 public:
  // Returns these processes, with all their descendants.
  static Victims Of(std::vector<ProcessPtr> processes);
  // Returns the victims of a cut of this directory, whose path in the images begins with `prefix`:
  // the running processes that have written below it, with their descendants, but no ancestor of
  // the caller. If there are none, it returns the ended jobs of the program that wrote there last.
  static Victims Below(const Writers::File& directory, std::string prefix,
                       const ProcessPtr& caller);

  bool Has(const ProcessPtr& process) const;
  // Whether their work on this path may be taken. Ended jobs lose only what lies below the cut.
  bool Reaches(const std::string& path) const { return path.starts_with(prefix_); }
  // Returns the victim that a survivor has started, and from which this one descends.
  const Process& TopOf(const ProcessPtr& victim) const;

 private:
  std::vector<ProcessPtr> running_;
  std::optional<std::string> ended_program_;
  std::string prefix_;
};

}  // namespace unplug::faults
