#include "fuzz/case/case_store.h"

#include <fcntl.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include <filesystem>

#include "faults/system/descriptor.h"
#include "fuzz/case/stored_files.h"

namespace unplug::fuzz {
namespace {

constexpr const char* kAttachmentSuffix = ".states";

faults::Descriptor OpenFile(const std::string& path) {
  return faults::Descriptor(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
}

off_t LengthOf(const faults::Descriptor& file) { return lseek(file.get(), 0, SEEK_END); }

}  // namespace

void CopyFile(const faults::Descriptor& from, const std::string& to) {
  WriteFileAtomically(to, [&, bytes = LengthOf(from)](std::FILE* file) {
    for (off_t done = 0;
         done < bytes && faults::Checked(sendfile(fileno(file), from.get(), &done, bytes - done),
                                         "write", to) > 0;) {
    }
  });
}

std::string PathBeside(const std::string& case_path, const std::string& setting) {
  return case_path.substr(0,
                          case_path.ends_with(".case") ? case_path.rfind('.') : std::string::npos) +
         '.' + setting;
}

void WriteFilesBeside(const std::string& case_path, const Settings& settings) {
  for (const char* name : kSettingsBeside) {
    if (settings.contains(name))
      WriteFileAtomically(PathBeside(case_path, name), settings.at(name));
  }
}

void WriteCase(const std::string& path, Case saved, const std::vector<std::string>& operations) {
  WriteFilesBeside(path, saved.settings);
  if (saved.attachment) {
    CopyFile(*saved.attachment, path + kAttachmentSuffix);
    saved.settings[kAttachmentSetting] = std::to_string(LengthOf(*saved.attachment));
  }
  WriteFileAtomically(path, FormatCase(saved, operations));
}

void OpenAttachment(const std::string& path, Case& saved) {
  faults::Descriptor file = OpenFile(path + kAttachmentSuffix);
  if (file && std::to_string(LengthOf(file)) == SettingOf(saved.settings, kAttachmentSetting))
    saved.attachment = std::make_shared<faults::Descriptor>(std::move(file));
}

void CopyCase(const std::string& from, const std::string& to) {
  const auto copy = [](const std::string& source, const std::string& target) {
    if (const faults::Descriptor file = OpenFile(source)) CopyFile(file, target);
  };
  for (const char* name : kSettingsBeside) copy(PathBeside(from, name), PathBeside(to, name));
  copy(from + kAttachmentSuffix, to + kAttachmentSuffix);
  WriteFileAtomically(to, ReadWholeFile(from, kMaxCaseBytes));
}

}  // namespace unplug::fuzz
