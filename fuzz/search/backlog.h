// Runs that a campaign owes a second performance, by workers of another kind.
#pragma once

#include "fuzz/search/worker_client.h"

namespace unplug::fuzz {

class Backlog {
 public:
  virtual ~Backlog() = default;
  // Starts the workers that perform these runs.
  virtual Launcher launcher() const = 0;
  // Looks for runs that have been added since the last call.
  virtual void Refresh() = 0;
  virtual size_t size() const = 0;
  // Removes the latest run and returns it, or returns nothing if there is none.
  virtual std::optional<Run> Take() = 0;
};

}  // namespace unplug::fuzz
