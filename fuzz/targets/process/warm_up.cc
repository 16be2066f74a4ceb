#include "fuzz/targets/process/warm_up.h"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

#include "faults/system/real_directory.h"

namespace unplug::fuzz {
using faults::IsWithin;
using faults::Look;
using faults::LookingCall;

bool WarmUp::EndsAt(const LookingCall& call) const {
  const auto touches = [&](const Look& look) {
    if (look.path == acks_) return true;
    if (!IsWithin(look.path, exec_context_.directory)) return false;
    if (IsTop(look.path)) return call.changes && look.kind != Look::Kind::kName;
    struct stat status{};
    return call.changes || lstat(look.path.c_str(), &status) == 0;
  };
  return call.effect >=
             (is_wary_ ? LookingCall::Effect::kOpensChannel : LookingCall::Effect::kLasts) ||
         std::ranges::any_of(call.looks, touches) ||
         (call.changes && !call.looks.empty() && IsTop(call.looks.back().path));
}

void WarmUp::Add(const LookingCall& call) {
  for (const Look& look : call.looks) {
    const std::string& path = look.path;
    const bool is_in_state = IsWithin(path, exec_context_.directory);
    if (is_in_state) looks_.insert(look);
    if (IsWithin(path, "/proc") || IsWithin(path, "/sys") ||
        (IsWithin(path, "/dev") && !IsWithin(path, "/dev/shm") && !is_in_state))
      continue;
    const bool needs_more = look.kind == Look::Kind::kListing || IsTop(path);
    const Look::Kind kind = needs_more ? look.kind : Look::Kind::kName;
    if (const auto [seen, is_new] = digests_.try_emplace({path, kind}); is_new)
      seen->second = DigestOf(path, kind);
  }
}

void WarmUp::Disregard(const std::string& file) {
  const std::filesystem::path directory = std::filesystem::path(file).parent_path();
  std::erase_if(digests_, [&](const auto& seen) {
    const std::filesystem::path path = seen.first.first;
    return !IsWithin(path.native(), exec_context_.directory) &&
           (path == directory || path.parent_path() == directory);
  });
}

std::string WarmUp::FirstChange() const {
  for (const auto& [look, digest] : digests_) {
    if (DigestOf(look.first, look.second) != digest) return look.first;
  }
  return "";
}

// Every shell asks for the status of its working directory, so that one's time and size cannot
// count.
uint64_t WarmUp::DigestOf(const std::string& path, Look::Kind kind) const {
  struct stat status{};
  if (lstat(path.c_str(), &status) != 0) return 0;
  uint64_t digest = faults::Mix(faults::Mix(status.st_mode, status.st_uid), status.st_gid);
  if (!S_ISDIR(status.st_mode) || (kind == Look::Kind::kListing && !IsTop(path)))
    return faults::Mix(faults::Mix(faults::Mix(digest, status.st_ino), status.st_size),
                       faults::ModificationTimeOf(status));
  if (kind == Look::Kind::kStatus) return faults::Mix(digest, status.st_nlink);
  if (kind != Look::Kind::kListing) return digest;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(path, error))
    digest += faults::Mix(faults::Hash(entry.path().native()),
                          static_cast<uint64_t>(entry.symlink_status(error).type()));
  return digest;
}

}  // namespace unplug::fuzz
