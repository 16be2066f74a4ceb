// Opening a copy of a real data directory in memory, however damaged it is.
#pragma once

#include <optional>
#include <set>

#include "engine/session/database.h"
#include "faults/sim/machine.h"

namespace unplug::cli {

// Keeps engines out for as long as the files are mapped. Throws engine::Error if the directory is
// in use, or is not a data directory.
struct MappedDirectory {
  explicit MappedDirectory(const std::string& location);

  std::string path;
  std::unique_ptr<engine::Env> lock;
  faults::Image image;
};

// The errors that name a damaged file, in the order in which they were met.
class DamageList {
 public:
  void Add(const engine::Error& error);
  bool empty() const { return files_.empty(); }
  // Returns a line for each of the first few errors of each file, and one that counts its others.
  std::string Describe() const;

 private:
  // Each file, with its problems.
  std::vector<std::pair<std::string, std::vector<std::string>>> files_;
  std::set<std::string> seen_;
};

// Recovers the copy as a primary, and calls `work` with it and with its files. The engine adds all
// damage that it meets to `damage`, and goes on if it can. Returns any other failure. Throws
// engine::Error for a later format version.
std::optional<faults::Failure> WithCopy(
    const MappedDirectory& directory, DamageList& damage,
    const std::function<void(engine::Database&, const faults::Image&)>& work);

}  // namespace unplug::cli
