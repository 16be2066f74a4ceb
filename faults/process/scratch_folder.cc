#include "faults/process/scratch_folder.h"

#include <algorithm>
#include <filesystem>

#include "faults/real_directory.h"

namespace unplug::faults {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kPattern = "unplug-XXXXXX";
constexpr size_t kMaxParentBytes = 40;

bool IsOpenToAll(fs::path folder) {
  for (; folder.has_relative_path(); folder = folder.parent_path()) {
    if ((fs::status(folder).permissions() & fs::perms::others_exec) == fs::perms::none)
      return false;
  }
  return true;
}

fs::path Parent(bool shared) {
  const char* wanted = std::getenv("TMPDIR");
  if (wanted != nullptr && *wanted != '\0') {
    std::error_code error;
    fs::path folder = fs::canonical(wanted, error);
    if (error)
      throw std::system_error(error, "could not use $TMPDIR, \"" + std::string(wanted) + '"');
    // /proc spells a newline in a path otherwise.
    if (folder.native().size() <= kMaxParentBytes &&
        folder.native().find('\n') == std::string::npos && (!shared || IsOpenToAll(folder)))
      return folder;
  }
  return fs::canonical("/tmp");
}

bool IsScratchName(std::string_view name) {
  const size_t fixed = kPattern.find('X');
  return name.size() == kPattern.size() && name.starts_with(kPattern.substr(0, fixed)) &&
         std::ranges::all_of(name.substr(fixed),
                             [](unsigned char c) { return std::isalnum(c) != 0; });
}

}  // namespace

ScratchFolder::ScratchFolder(bool shared, const std::string& wanted_name) {
  Make(Parent(shared), shared, wanted_name);
}

ScratchFolder::ScratchFolder(const Within& parent) { Make(parent.path, true, ""); }

void ScratchFolder::Make(const std::string& parent, bool shared, const std::string& wanted_name) {
  path_ = fs::path(parent) / wanted_name;
  if (!IsScratchName(wanted_name) || mkdir(path_.c_str(), S_IRWXU) != 0) {
    path_ = fs::path(parent) / kPattern;
    if (mkdtemp(path_.data()) == nullptr) ThrowErrno("make a folder in", parent);
  }
  folder_ = OpenDirectory(path_);
  if (shared) fchmod(folder_.get(), S_IRWXU | S_IXGRP | S_IXOTH);
}

ScratchFolder::~ScratchFolder() {
  EmptyDirectory(folder_.get());
  rmdir(path_.c_str());
}

}  // namespace unplug::faults
