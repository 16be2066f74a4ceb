#include "engine/recovery/startup.h"

#include "engine/format/file_names.h"
#include "engine/storage/control_file.h"
#include "engine/wal/wal_reader.h"

namespace unplug::engine {

WalPosition SecureDirectory(DataDirectory& directory, const Control& control,
                            WalSegments& segments) {
  WalReader reader(directory, segments.segment_bytes(), {control.redo, control.redo_previous_crc});
  while (reader.Next()) {
  }
  const WalPosition end = reader.position();
  if (end.lsn < control.wal_floor) throw reader.Corruption("the WAL ends too early");

  // A killed process may have created or removed entries and never synced them.
  if (!directory.env().HasBug(Bug::kNoSyncAfterKill)) {
    directory.SyncDirectory(".", "startup-directory");
    directory.SyncDirectory(kTableDirectory, "startup-table-directory");
  }
  // The disk may still hold an older control file, whose WAL is about to be removed.
  Control running = control;
  running.shut_down = 0;
  WriteControl(directory, running);
  segments.Secure(control.redo, end.lsn, control.shut_down != 0 && end.lsn == control.redo);
  return end;
}

}  // namespace unplug::engine
