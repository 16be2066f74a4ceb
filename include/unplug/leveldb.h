// LevelDB on the simulated file system. Link unplug::leveldb, which brings unplug::threads along
// for LevelDB's own locks.
#pragma once

#include <leveldb/env.h>

namespace unplug {

// Returns the Env for leveldb::Options::env, which lasts until this life or recovery ends. It
// buffers and syncs as LevelDB's POSIX Env does, runs background work as a task, and throws the
// info log away.
leveldb::Env* LevelDbEnv();

}  // namespace unplug
