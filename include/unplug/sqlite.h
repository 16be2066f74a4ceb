// SQLite on the simulated file system. Link unplug::sqlite, which brings unplug::threads along
// for SQLite's own locks.
#pragma once

namespace unplug {

// Puts SQLite on the simulated disk. Call it in the function that recovers, before a database is
// opened. From then on the process's default VFS is one named "unplug", which works only inside a
// property, and makes the syncs that the unix VFS would. It has locks and shared memory for the
// connections of one life, and no mmap.
void SimulateSqlite();

}  // namespace unplug
