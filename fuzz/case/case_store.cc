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

void CopyFile(const faults::Descriptor& from, const std::string& to) {
  WriteFileAtomically(to, [&, bytes = LengthOf(from)](std::FILE* file) {
    for (off_t done = 0;
         done < bytes && faults::Checked(sendfile(fileno(file), from.get(), &done, bytes - done),
                                         "write", to) > 0;) {
    }
  });
}

}  // namespace

std::string ScriptPathOf(const std::string& case_path) {
  return case_path.substr(0,
                          case_path.ends_with(".case") ? case_path.rfind('.') : std::string::npos) +
         ".sql";
}

void WriteCase(const std::string& path, Case saved, const std::vector<std::string>& operations) {
  if (saved.settings.contains(kScriptSetting))
    WriteFileAtomically(ScriptPathOf(path), saved.settings.at(kScriptSetting));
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
  for (const auto& [source, copy] : {std::pair(ScriptPathOf(from), ScriptPathOf(to)),
                                     {from + kAttachmentSuffix, to + kAttachmentSuffix}}) {
    if (const faults::Descriptor file = OpenFile(source)) CopyFile(file, copy);
  }
  WriteFileAtomically(to, ReadWholeFile(from, kMaxCaseBytes));
}

}  // namespace unplug::fuzz
