#include "fuzz/cli/program_cases.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/sendfile.h>

#include "fuzz/core/stored_files.h"
#include "fuzz/targets/program/archive.h"
#include "fuzz/targets/program/archive_text.h"

namespace unplug::cli {
namespace {

constexpr const char* kProgramTarget = "program";

constexpr off_t kMaxBytesInside = off_t{16} << 20;

}  // namespace

bool IsProgramCase(const fuzz::Case& saved) {
  return fuzz::SettingOf(saved.settings, fuzz::kTargetSetting) == kProgramTarget;
}

void WriteProgramCase(const std::string& path, fuzz::Case saved, const ProgramFlags& flags,
                      const std::vector<faults::Image>& states, const fuzz::Workshop& workshop) {
  saved.settings[fuzz::kTargetSetting] = kProgramTarget;
  saved.settings["disk"] = workshop.workplace.directory;
  flags.Store(saved.settings);
  const faults::Descriptor archive = faults::NamelessFile(workshop.scratch.path());
  fuzz::WriteArchive(states, archive.get());
  const off_t bytes = lseek(archive.get(), 0, SEEK_END);
  if (bytes <= kMaxBytesInside) {
    saved.settings["states"] = fuzz::EncodeArchive(archive.get());
  } else {
    saved.run.knobs["bytes-beside"] = bytes;
    fuzz::WriteFileAtomically(path + kStatesSuffix, [&](std::FILE* file) {
      for (off_t done = 0; done < bytes;)
        faults::Checked(sendfile(fileno(file), archive.get(), &done, bytes - done), "write",
                        path + kStatesSuffix);
    });
  }
  fuzz::WriteFileAtomically(path, fuzz::FormatCase(saved, {}));
}

std::string DiskOf(const fuzz::Case& saved) { return fuzz::SettingOf(saved.settings, "disk"); }

std::vector<faults::Image> ReadStates(const std::string& path, const fuzz::Case& saved,
                                      fuzz::Workshop& workshop) {
  faults::Descriptor archive;
  if (const auto inside = saved.settings.find("states"); inside != saved.settings.end()) {
    archive = faults::NamelessFile(workshop.scratch.path());
    fuzz::DecodeArchive(inside->second, archive.get());
  } else {
    const auto bytes = saved.run.knobs.find("bytes-beside");
    archive =
        faults::Descriptor(open((path + kStatesSuffix).c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
    if (bytes == saved.run.knobs.end() ||
        lseek(archive.get(), 0, SEEK_END) != static_cast<off_t>(bytes->second))
      throw fuzz::BadCase(
          fmt::format("its states belong in \"{}{}\", which is missing or is another case's", path,
                      kStatesSuffix));
  }
  return fuzz::ReadArchive(archive.get(), workshop.store);
}

}  // namespace unplug::cli
