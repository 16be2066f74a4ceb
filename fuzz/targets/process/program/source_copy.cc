#include "fuzz/targets/process/program/source_copy.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "fuzz/case/text.h"

namespace unplug::fuzz {
namespace {

namespace fs = std::filesystem;
using faults::Checked;
using faults::Descriptor;

constexpr uint64_t kMaxBytesFromElsewhere = uint64_t{1} << 30;
constexpr int kMaxSymlinks = 40;

// Where a write through the symlink would land, also if nothing is there yet.
fs::path Destination(fs::path path) {
  std::error_code error;
  for (int count = 0; count < kMaxSymlinks && fs::is_symlink(path, error); ++count) {
    const fs::path next = path.parent_path() / fs::read_symlink(path);
    const fs::path resolved = fs::weakly_canonical(next, error);
    path = error ? next.lexically_normal() : resolved;
  }
  return path.has_filename() ? path : path.parent_path();
}

class Copier {
 public:
  Copier(const Scenario& scenario, const Scratch& scratch, const Monitor& monitor)
      : user_(scenario.user), monitor_(monitor), left_out_{scratch.scratch.path()} {
    if (!scenario.not_from.empty())
      left_out_.push_back(fs::weakly_canonical(fs::absolute(scenario.not_from)));
  }

  void CopyTree(const fs::path& from, const fs::path& to) {
    trees_.emplace_back(from, to);
    Copy(from, to);
    trees_.pop_back();
  }

 private:
  void Copy(const fs::path& from, const fs::path& to) {
    monitor_.StopIfInterrupted();
    struct stat status{};
    Checked(lstat(from.c_str(), &status), "read", from.native());
    if (S_ISDIR(status.st_mode)) {
      if (trees_.back().first != from && std::ranges::count(left_out_, from) > 0) return;
      fs::create_directory(to);
      for (const std::string& name : faults::ListNames(faults::OpenDirectory(from).get()))
        Copy(from / name, to / name);
    } else if (S_ISLNK(status.st_mode)) {
      if (!CopySymlink(from, to)) return;
    } else if (!S_ISREG(status.st_mode)) {
      return;
    } else if (const auto [first, is_new] = copies_.try_emplace(faults::IdOf(status), to); is_new) {
      CopyFile(from, to, status.st_size);
    } else {
      return fs::create_hard_link(first->second, to);
    }
    const bool given_away = user_ && status.st_uid == geteuid();
    std::ignore = lchown(to.c_str(), given_away ? user_->id : status.st_uid,
                         given_away ? user_->group : status.st_gid);
    if (!S_ISLNK(status.st_mode)) chmod(to.c_str(), status.st_mode);
    utimensat(AT_FDCWD, to.c_str(), std::array{status.st_atim, status.st_mtim}.data(),
              AT_SYMLINK_NOFOLLOW);
  }

  void CopyFile(const fs::path& from, const fs::path& to, uint64_t length) {
    faults::CheckFileLength(length, from.native());
    bytes_from_elsewhere_ += trees_.size() > 1 ? length : 0;
    if (bytes_from_elsewhere_ > kMaxBytesFromElsewhere) {
      throw std::runtime_error(
          fmt::format("symlinks in --from lead to more than {} GiB elsewhere, such as \"{}\"; make "
                      "them in --setup, where they are left as they are",
                      kMaxBytesFromElsewhere >> 30, from.native()));
    }
    const Descriptor source(
        Checked(open(from.c_str(), O_RDONLY | O_CLOEXEC), "read", from.native()));
    const Descriptor copy(Checked(open(to.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600),
                                  "make", to.native()));
    faults::ForEachBlock(source.get(), 0, (length + faults::kBlockBytes - 1) / faults::kBlockBytes,
                         [&](uint64_t index, faults::Bytes bytes) {
                           monitor_.StopIfInterrupted();
                           faults::WriteAt(copy.get(), index * faults::kBlockBytes, bytes);
                         });
    Checked(ftruncate(copy.get(), static_cast<off_t>(length)), "write", to.native());
  }

  // Returns whether it made a symlink.
  bool CopySymlink(const fs::path& from, const fs::path& to) {
    const fs::path text = fs::read_symlink(from);
    const fs::path destination = Destination(from);
    for (const auto& [original, copy] : trees_) {
      if (!faults::IsWithin(destination.native(), original.native())) continue;
      const fs::path inside = (copy / destination.lexically_relative(original)).lexically_normal();
      fs::create_symlink(StaysInside(from, text) ? text : inside, to);
      return true;
    }
    std::error_code error;
    const fs::file_status status = fs::status(destination, error);
    const auto warn = [&](std::string_view what) {
      monitor_.warn(Printable(fmt::format("\"{}\" leads out of --from, to \"{}\", so {}",
                                          from.native(), destination.native(), what)));
      return false;
    };
    if (!fs::exists(status) && fs::exists(destination.parent_path(), error))
      return warn("it is left out");
    if (!fs::is_regular_file(status) && !fs::is_directory(status)) {
      fs::create_symlink(destination, to);
      return true;
    }
    if (faults::IsWithin(trees_[0].first.native(), destination.native()))
      return warn("it is left out");
    CopyTree(destination, to);
    return warn("a copy of that takes its place");
  }

  // Whether no step of a symlink's text leaves the tree, so that it means the same in the copy.
  bool StaysInside(const fs::path& link, const fs::path& text) const {
    fs::path at = link.parent_path();
    std::error_code error;
    return text.is_relative() && std::ranges::all_of(text, [&](const fs::path& step) {
             at = fs::weakly_canonical(at / step, error);
             return faults::IsWithin(at.native(), trees_.back().first.native());
           });
  }

  const std::optional<faults::User>& user_;
  const Monitor& monitor_;
  std::vector<fs::path> left_out_;
  // --from, and then those elsewhere that are being copied; each with its copy.
  std::vector<std::pair<fs::path, fs::path>> trees_;
  std::map<faults::FileId, fs::path> copies_;
  uint64_t bytes_from_elsewhere_ = 0;
};

}  // namespace

void CopySource(const Scenario& scenario, const Scratch& scratch, const Monitor& monitor) {
  Copier(scenario, scratch, monitor)
      .CopyTree(fs::canonical(scenario.from), scratch.exec_context.working_directory());
}

}  // namespace unplug::fuzz
