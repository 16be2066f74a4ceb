#include "cli/inspection.h"

#include "engine/storage/control_file.h"
#include "fuzz/workload/rows.h"
#include "oracle/recovery_check.h"

namespace unplug::cli {

CheckReport CheckDirectory(const std::string& path) {
  const MappedDirectory directory(path);
  CheckReport report;
  report.failure = WithCopy(
      directory, report.damage, [&](engine::Database& database, const faults::Image& files) {
        database.ReadAllPages();
        engine::Session session(database);
        const oracle::Contents scanned = fuzz::ScanAll(session);
        if (!report.damage.empty()) return;
        const oracle::Recovered replayed = oracle::CheckRecovery(directory.image, files);
        oracle::CheckScans(replayed, scanned);
        report.tables = replayed.contents.size();
        report.pages = replayed.pages;
        for (const auto& [name, rows] : scanned) report.rows += rows.size();
      });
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
