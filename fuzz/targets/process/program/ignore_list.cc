#include "fuzz/targets/process/program/ignore_list.h"

#include <fnmatch.h>

#include <algorithm>
#include <filesystem>

#include "faults/system/command.h"

namespace unplug::fuzz {
namespace {

namespace fs = std::filesystem;

bool AnyMatches(const std::vector<std::string>& globs, const std::string& text) {
  return std::ranges::any_of(
      globs, [&](const std::string& glob) { return fnmatch(glob.c_str(), text.c_str(), 0) == 0; });
}

template <typename Visit>
void ForEachPath(const faults::Image& image, faults::Inode directory, const std::string& prefix,
                 const Visit& visit) {
  for (const auto& [name, child] : image.Get(directory).entries) {
    visit(child, prefix + name);
    ForEachPath(image, child, prefix + name + '/', visit);
  }
}

}  // namespace

IgnoreList::IgnoreList(const std::vector<std::string>& globs, bool has_disks)
    : main_prefix_(has_disks ? std::string(faults::kMainDisk) + '/' : "") {
  for (std::string glob : globs) {
    const bool is_absolute = glob.starts_with('/');
    if (std::error_code error; is_absolute) {
      // The recorder knows files by their real paths.
      const fs::path real = fs::weakly_canonical(glob, error);
      if (!error) glob = real;
    }
    glob.erase(std::max<size_t>(glob.find_last_not_of('/') + 1, is_absolute ? 1 : 0));
    (is_absolute ? absolute_ : relative_).push_back(std::move(glob));
  }
}

bool IgnoreList::HasOnDisk(const std::string& path) const {
  if (relative_.empty()) return false;
  for (fs::path part = path.substr(path.starts_with(main_prefix_) ? main_prefix_.size() : 0);
       !part.empty(); part = part.parent_path()) {
    if (AnyMatches(relative_, part) || AnyMatches(relative_, part.filename())) return true;
    const auto names_path = [&](const std::string& glob) {
      return glob.starts_with("./") && fnmatch(glob.c_str() + 2, part.c_str(), 0) == 0;
    };
    if (std::ranges::any_of(relative_, names_path)) return true;
  }
  return false;
}

bool IgnoreList::HasOutside(const std::string& path) const {
  for (fs::path part = path; !AnyMatches(absolute_, part); part = part.parent_path()) {
    if (!part.has_relative_path()) return AnyMatches(relative_, fs::path(path).filename());
  }
  return true;
}

void IgnoreList::MarkEntries(faults::ProcessRecording& recording) const {
  if (relative_.empty()) return;
  std::map<faults::Inode, bool> ignored;
  const auto note = [&](faults::Inode inode, const std::string& path) {
    bool& so_far = ignored.try_emplace(inode, true).first->second;
    so_far = so_far && HasOnDisk(path);
  };
  ForEachPath(recording.journal.start().Cached(), faults::kRootInode, "", note);
  ForEachPath(recording.end, faults::kRootInode, "", note);
  for (const faults::EntryPtr& entry : recording.journal.entries()) {
    const std::string& path_then = recording.OriginOf(entry->sequence).file;
    if (!entry->added.name.empty()) note(entry->inode, entry->text);
    // Its directory may have been renamed for a while.
    if (entry->changes_anything() && ignored.contains(entry->inode)) note(entry->inode, path_then);
  }
  faults::Journal marked(recording.journal.start());
  for (const faults::EntryPtr& original : recording.journal.entries()) {
    faults::Entry entry = *original;
    entry.ignored = entry.changes_anything() && ignored[entry.inode] &&
                    (!entry.exchanges || ignored[*entry.replaced]);
    marked.Append(std::move(entry));
  }
  recording.journal = std::move(marked);
}

}  // namespace unplug::fuzz
