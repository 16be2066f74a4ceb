// The Env of a real disk and real threads.
#pragma once

#include <memory>
#include <string>

#include "engine/env/env.h"

namespace unplug::engine {

// Creates `directory` if it is missing (but not its parents), and locks it for as long as the Env
// lives. The lock is on the directory itself, so a directory that the engine then refuses is left
// untouched. Throws kInUse if another process has it.
std::unique_ptr<Env> OpenPosixEnv(const std::string& directory);

// Does what OpenPosixEnv does, for reading: creates nothing, and admits other readers but no
// engine.
std::unique_ptr<Env> OpenPosixEnvForReading(const std::string& directory);

}  // namespace unplug::engine
