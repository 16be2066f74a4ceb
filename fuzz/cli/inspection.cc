#include "fuzz/cli/inspection.h"

#include <filesystem>

#include "engine/env/posix_env.h"
#include "engine/storage/control_file.h"
#include "faults/real_directory.h"
#include "fuzz/targets/engine/rows.h"
#include "fuzz/targets/engine/sim_env.h"
#include "oracle/recovery_check.h"

namespace unplug::cli {
namespace {

constexpr uint32_t kCheckBuffers = 4096;

// Keeps engines out for as long as the files are mapped.
struct MappedDirectory {
  explicit MappedDirectory(const std::string& path) : lock(engine::OpenPosixEnvForReading(path)) {
    const auto has = [&](const char* name) { return std::filesystem::exists(lock->Locate(name)); };
    if (!has(format::kControlFile) && !has(format::kNewControlFile)) {
      throw engine::Error(engine::ErrorCode::kForeignDirectory,
                          "\"{}\" is not a data directory: it has no {}", path,
                          format::kControlFile);
    }
    image = faults::MapDirectory(path);
  }

  std::unique_ptr<engine::Env> lock;
  faults::Image image;
};

}  // namespace

CheckReport CheckDirectory(const std::string& path) {
  const MappedDirectory directory(path);
  faults::FiberPool fibers;
  faults::Machine machine(fibers, faults::DiskState(faults::kPosix, directory.image),
                          {.step_budget = UINT64_MAX - 1});
  CheckReport report;
  std::optional<engine::Error> refusal;
  report.failure = machine.scheduler.Run([&] {
    try {
      fuzz::SimEnv env(machine, {.location = path});
      engine::Database database(
          env, {.buffers = kCheckBuffers, .set_hints = false, .background_work = false});
      if (database.standby() != nullptr) database.Promote();
      const oracle::Recovered replayed =
          oracle::CheckRecovery(directory.image, machine.disk.cache());
      engine::Session session(database);
      const oracle::Contents scanned = fuzz::ScanAll(session);
      oracle::CheckScans(replayed, scanned);
      report.tables = replayed.contents.size();
      report.pages = replayed.pages;
      for (const auto& [name, rows] : scanned) report.rows += rows.size();
    } catch (const oracle::Violation& violation) {
      machine.scheduler.Fail(violation.failure());
    } catch (const engine::Error& error) {
      if (error.code() == engine::ErrorCode::kForeignDirectory) refusal = error;
      machine.scheduler.Fail({"recovery-failed", error.sqlstate(), error.what()});
    }
  });
  if (refusal) throw engine::Error(*refusal);
  return report;
}

void ListWal(const std::string& path, const std::function<void(const std::string&)>& print) {
  const MappedDirectory directory(path);
  const faults::FileContent* file = directory.image.FindFile(format::kControlFile);
  if (file == nullptr) {
    print("no log yet: the creation of this directory was interrupted");
    return;
  }
  std::array<uint8_t, format::kSectorBytes> sector{};
  const format::Control control = engine::DecodeControl(
      engine::DataDirectory(*directory.lock), format::Bytes(sector).first(file->Read(0, sector)));
  oracle::WalDecoder decoder(control);
  decoder.Rewind(directory.image);
  for (;;) {
    if (decoder.position() == control.redo) {
      print(fmt::format("{:#010x} last checkpoint{}: recovery starts here",
                        format::Raw(control.redo),
                        control.shut_down != 0 ? ", at a clean shutdown" : ""));
    }
    const std::optional<oracle::LogRecord> record = decoder.Next(directory.image);
    if (!record) break;
    print(Describe(*record));
  }
  print(fmt::format("{:#010x} end of the log", format::Raw(decoder.position())));
}

}  // namespace unplug::cli
