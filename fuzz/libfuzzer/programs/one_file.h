// A simulated data directory with one file, for the readers that take a directory.
#pragma once

#include "engine/format/file_names.h"
#include "engine/storage/data_directory.h"
#include "fuzz/targets/engine/sim_env.h"

namespace unplug::fuzz {

// Runs `body` on a simulated disk with one file. A failed assertion in `body` throws.
inline void WithFile(
    const std::string& path, format::Bytes bytes,
    const std::function<void(engine::DataDirectory&, const faults::Image&)>& body) {
  static faults::FiberPool fibers;
  faults::Machine machine(fibers, faults::DiskState(faults::kPosix));
  const std::optional<faults::Failure> failure = machine.scheduler.Run([&] {
    SimEnv env(machine, {});
    engine::DataDirectory directory(env);
    directory.EnsureDirectory(format::kWalDirectory);
    directory.OpenOrCreate(path).Write(0, bytes);
    body(directory, machine.disk.cache());
  });
  if (failure) throw engine::AssertionFailure(failure->message);
}

}  // namespace unplug::fuzz
