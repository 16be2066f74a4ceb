// Reading and writing the control file, and making a new data directory.
#pragma once

#include "engine/format/control.h"
#include "engine/storage/data_directory.h"

namespace unplug::engine {

// Checks the bytes of a control file. Throws kForeignDirectory for a later format version, and
// kCorrupt for damage.
Control DecodeControl(const DataDirectory& directory, Bytes bytes);

// Reads the control file, or returns nothing if the directory has none.
std::optional<Control> LoadControl(DataDirectory& directory);

// Throws kForeignDirectory unless it is empty, or was left by an interrupted creation. Returns
// whether it is empty.
bool RequireCreatable(DataDirectory& directory);
// These are the two halves of making a data directory. The first makes an empty catalog in such a
// one. The second makes it count.
void BeginCreation(DataDirectory& directory);
void FinishCreation(DataDirectory& directory, const Control& control);

// Reads the control file. In an empty directory, or one whose creation was interrupted, first
// creates a database of this geometry. Any other directory is refused untouched.
Control LoadOrCreateControl(DataDirectory& directory, const Geometry& geometry);

// Overwrites the control file in place and syncs it. A failure stops the engine.
void WriteControl(DataDirectory& directory, const Control& control);
// Does the same with no sync, for a change that may be lost.
void WriteControlLazily(DataDirectory& directory, const Control& control);

}  // namespace unplug::engine
