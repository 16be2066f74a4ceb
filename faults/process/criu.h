// Saves the processes of a PID namespace to files, and brings them back, with the program CRIU.
#pragma once

#include "faults/process/pid_namespace.h"
#include "faults/system/scratch_directory.h"

namespace unplug::faults {

// The processes cannot be saved or brought back, so they must be run from the start.
class CriuError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The processes of a PID namespace at one moment. Errors throw CriuError.
class Dump {
 public:
  // Dumps the processes. `criu` is the program, and the files go under `scratch`. The processes are
  // stopped and not traced, and stay so. They belong to `user`, and have `shared` in common with
  // us.
  Dump(std::string criu, const std::string& scratch, const PidNamespace& pid_namespace,
       const std::optional<User>& user, const std::vector<int>& shared);

  // Returns the first process of a new PID namespace, in which all are stopped. Each of `shared`
  // takes the place of the one that stood there at the dump.
  pid_t Restore(const std::vector<int>& shared) const;

 private:
  // Runs CRIU. `prepare` runs in CRIU's process, and leaves errno set if it fails.
  void Run(std::vector<std::string> arguments, const std::function<bool()>& prepare) const;

  std::string criu_;
  ScratchDirectory dir_;
  std::vector<std::string> shared_names_;  // as CRIU knows them
};

// Returns the programs to try, the likeliest first: only $UNPLUG_CRIU if that is set.
std::vector<std::string> CriuCandidates();

}  // namespace unplug::faults
