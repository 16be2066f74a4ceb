#include "engine/storage/control_file.h"

#include <algorithm>

#include "engine/format/file_names.h"
#include "engine/format/tuple.h"
#include "engine/storage/checksum.h"

namespace unplug::engine {
namespace {

using Sector = std::array<uint8_t, kSectorBytes>;

uint32_t ControlCrc(const Control& control) {
  return Crc32c(BytesOf(control).first(ControlBytes(control.version)).subspan(kControlCrcStart));
}

// Writes the control file with its CRC, and syncs it unless `site` is null.
void WriteSector(const DiskFile& file, Control control, const char* site) {
  control.crc = ControlCrc(control);
  Sector sector{};
  Store(sector, 0, control);
  file.Write(0, sector);
  if (site != nullptr) file.Sync(site);
}

// Whether all that the directory holds is what an interrupted creation can leave.
bool IsUnfinished(DataDirectory& directory, const std::vector<std::string>& names) {
  if (std::ranges::count(names, kNewControlFile) == 0) return false;
  return std::ranges::all_of(names, [&](const std::string& name) {
    if (name == kWalDirectory)
      return std::ranges::all_of(directory.List(name), [](const std::string& file) {
        return ParseWalSegmentName(file).has_value();
      });
    return name == kNewControlFile || name == kCommitLogFile || name == kTableDirectory;
  });
}

// Removes what an interrupted seeding of a standby had copied.
void RemoveCopies(DataDirectory& directory) {
  for (const char* dir : {kWalDirectory, kTableDirectory}) {
    for (const std::string& name : directory.List(dir)) {
      if (ParseWalSegmentName(name) || ParseSegmentName(name))
        directory.RemoveIfPresent(fmt::format("{}/{}", dir, name));
    }
  }
  directory.RemoveIfPresent(kCommitLogFile);
  // Guards against a crash that brings another database's WAL back.
  directory.SyncDirectory(kWalDirectory, "create-clean-up");
}

}  // namespace

bool RequireCreatable(DataDirectory& directory) {
  std::vector<std::string> names = directory.List(".");
  std::erase(names, "lost+found");
  if (!names.empty() && !IsUnfinished(directory, names)) {
    throw Error(ErrorCode::kForeignDirectory,
                "\"{}\" is not a data directory: it is not empty and has no {}; name a new or "
                "empty directory",
                directory.env().Locate("."), kControlFile);
  }
  return names.empty();
}

void BeginCreation(DataDirectory& directory) {
  const bool was_empty = RequireCreatable(directory);
  directory.OpenOrCreate(kNewControlFile);
  // Guards against a crash that keeps the entries below without the marker that makes them ours.
  directory.SyncDirectory(".", "create-marker");
  directory.EnsureDirectory(kWalDirectory);
  directory.EnsureDirectory(kTableDirectory);
  if (!was_empty) {
    directory.env().Hit(Probe::kCreationFinished);
    RemoveCopies(directory);
  }
  directory.OpenOrCreate(kCommitLogFile);
  directory.OpenOrCreate(SegmentPath({kCatalogNumber, Fork::kMain, 0}));
}

void FinishCreation(DataDirectory& directory, const Control& control) {
  ENGINE_ASSERT(IsValid(control.geometry));
  // Guards against a crash that keeps the control file without the entries that it vouches for.
  directory.SyncDirectory(kTableDirectory, "create-catalog");
  directory.SyncDirectory(".", "create-entries");
  WriteSector(directory.Open(kNewControlFile), control, "create-control");
  directory.RenameDurably(".", kNewControlFile, kControlFile, "create-rename");
}

Control DecodeControl(const DataDirectory& directory, Bytes bytes) {
  constexpr size_t kVersionEnd = offsetof(Control, crc);
  if (bytes.size() < kVersionEnd || Load<std::array<char, 8>>(bytes) != kControlMagic) {
    throw directory.Corruption(kControlFile, "it does not start like a control file");
  }
  const auto version = Load<uint32_t>(bytes, offsetof(Control, version));
  if (!IsKnownVersion(version)) {
    throw Error(
        ErrorCode::kForeignDirectory,
        "\"{}\" has format version {}, and this unplug reads up to version {}; open it with the "
        "release that wrote it, or a later one",
        directory.env().Locate(kControlFile), version, kFormatVersion);
  }
  if (bytes.size() < ControlBytes(version))
    throw directory.Corruption(kControlFile, "it is cut short");
  Sector sector{};
  CopyInto(sector, 0, bytes.first(ControlBytes(version)));
  const auto control = Load<Control>(sector);
  if (control.crc != ControlCrc(control) || !IsValid(control.geometry)) {
    throw directory.Corruption(kControlFile, "its checksum or its sizes are wrong");
  }
  return control;
}

std::optional<Control> LoadControl(DataDirectory& directory) {
  const std::optional<DiskFile> file = directory.OpenIfPresent(kControlFile);
  if (!file) return std::nullopt;
  Sector sector{};
  return DecodeControl(directory, Bytes(sector).first(file->Read(0, sector)));
}

Control LoadOrCreateControl(DataDirectory& directory, const Geometry& geometry) {
  if (const std::optional<Control> control = LoadControl(directory)) return *control;
  BeginCreation(directory);
  Control control;
  control.redo = Lsn{geometry.wal_segment_bytes};
  control.wal_floor = control.redo;
  control.shut_down = 1;
  control.catalog_salt = static_cast<uint32_t>(directory.env().Random());
  control.redo_previous_crc = control.catalog_salt;
  control.geometry = geometry;
  FinishCreation(directory, control);
  return control;
}

void WriteControl(DataDirectory& directory, const Control& control) {
  directory.halt().Check();
  // The sync guards against a crash that goes back to a redo point whose WAL is already recycled.
  directory.halt().Critical([&] { WriteSector(directory.Open(kControlFile), control, "control"); });
}

void WriteControlLazily(DataDirectory& directory, const Control& control) {
  directory.halt().Check();
  directory.halt().Critical([&] { WriteSector(directory.Open(kControlFile), control, nullptr); });
}

}  // namespace unplug::engine
