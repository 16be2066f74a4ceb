// For redo_bench.sh: recovers a directory as start-up does, up to the closing checkpoint, and
// prints the seconds and the bytes of WAL.
#include <fmt/core.h>

#include "bench/stopwatch.h"
#include "engine/env/posix_env.h"
#include "engine/recovery/redo.h"
#include "engine/recovery/startup.h"
#include "engine/session/database.h"
#include "engine/storage/control_file.h"

namespace unplug::engine {
namespace {

// Returns the bytes.
uint64_t Redo(Env& env) {
  DataDirectory directory(env);
  const Control control = LoadControl(directory).value();
  WalSegments segments(directory, control.geometry.wal_segment_bytes);
  WalSurvey survey = SurveyWal(directory, control);
  SecureDirectory(directory, control, segments, survey.end.lsn);
  Wal wal(directory, segments, {}, survey.end);
  PhysicalLog physical_log(directory, control, wal);
  RelationStore store(directory, control.geometry, std::move(survey.inventory));
  BufferPool pool(directory, control.geometry, wal, physical_log, DatabaseOptions().buffers);
  Transactions transactions(directory, control, wal);
  Replayer(directory, control, store, pool, transactions).CatchUp();
  segments.DiscardTail(control.redo, survey.end.lsn, survey.is_clean);
  return wal.end() - control.redo;
}

}  // namespace
}  // namespace unplug::engine

int main(int count, char** words) try {
  if (count != 2) throw std::invalid_argument("usage: redo_bench DIRECTORY");
  uint64_t bytes = 0;
  const double seconds = unplug::bench::SecondsFor(
      [&] { bytes = unplug::engine::Redo(*unplug::engine::OpenPosixEnv(words[1])); });
  fmt::print("{:.2f} {}\n", seconds, bytes);
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
