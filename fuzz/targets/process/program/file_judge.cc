// The judge that needs no command: the promised files must be there with their bytes.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "fuzz/case/text.h"
#include "fuzz/case/user_input.h"
#include "fuzz/targets/process/program/program_judge.h"

namespace unplug::fuzz {
namespace {

using faults::Failure;
using faults::Image;
using faults::Sequence;

constexpr size_t kManifestsKept = 16;
constexpr size_t kProblemsNamed = 3;

constexpr const char* kDescribePath = R"sh(  printf "%s: " "$path"
  if [ -L "$path" ]; then echo "a link to $(readlink "$path")"
  elif [ -d "$path" ]; then echo "a directory"
  elif [ -e "$path" ]; then echo "$(wc -c <"$path") bytes, with the SHA-256 $(sha256sum <"$path" | cut -c 1-64)"
  else echo "missing"; fi
)sh";

struct Fingerprint {
  uint64_t hash = 0;
  uint64_t length = 0;
  bool is_symlink = false;
  bool is_directory = false;

  friend bool operator==(const Fingerprint&, const Fingerprint&) = default;
};

// The files, symlinks and directories that count, by path.
using Manifest = std::map<std::string, Fingerprint>;

std::optional<Fingerprint> Find(const Image& image, const std::string& path) {
  const std::optional<faults::Inode> inode = image.Resolve(path);
  if (!inode) return std::nullopt;
  const faults::Node& node = image.Get(*inode);
  return Fingerprint{image.ContentHash(*inode), node.content.length(), node.is_symlink(),
                     node.is_directory};
}

bool Holds(const Image& image, const Manifest& manifest) {
  return std::ranges::all_of(
      manifest, [&](const auto& file) { return Find(image, file.first) == file.second; });
}

std::string DescribeProblem(const std::string& path, const Fingerprint& wanted,
                            const std::optional<Fingerprint>& found) {
  const std::string name = OneLine(path);
  if (!found) return fmt::format("\"{}\" is gone", name);
  if (found->is_directory != wanted.is_directory)
    return fmt::format("\"{}\" is {} directory", name, found->is_directory ? "a" : "no");
  if (found->is_symlink || wanted.is_symlink) return fmt::format("\"{}\" leads elsewhere", name);
  if (found->length == 0) return fmt::format("\"{}\" is empty", name);
  if (found->length == wanted.length) return fmt::format("\"{}\" has other bytes", name);
  return fmt::format("\"{}\" has {} instead of {}", name, Counted(found->length, "byte"),
                     Grouped(wanted.length));
}

// Whether `longer` has all the bytes of `file`, and more after them.
bool Extends(const faults::FileContent* longer, const faults::FileContent* file) {
  if (longer == nullptr || file == nullptr || longer->length() <= file->length()) return false;
  faults::FileContent start = *longer;
  start.Resize(file->length());
  return start.Hash() == file->Hash();
}

class FileJudge final : public ProgramJudge {
 public:
  using ProgramJudge::ProgramJudge;

 private:
  bool SeesPromises() const override { return true; }
  std::optional<Job> JobFor(size_t /*promise*/) const override {
    return scenario().recover.empty() ? std::nullopt
                                      : std::optional(JobAfterRecovery(scenario(), ":"));
  }

  // Describes the files that are not as the promises on both sides have them.
  Job JobToShow(const JudgedFiles& crashed, size_t /*promise*/) override {
    std::set<std::string> paths;
    if (Run(crashed).succeeded()) {
      const JudgedFiles state = Recovered(crashed);
      const size_t last = promises().LastBefore(state.point);
      if (const auto back = RemovedFileThatIsBack(state, last)) paths.insert("./" + *back);
      for (const std::shared_ptr<const Manifest>& side : {ManifestOf(last), ManifestOf(last + 1)}) {
        size_t differing = 0;
        for (const auto& [path, wanted] : *side) {
          if (Find(state.image, path) != wanted && differing++ < kProblemsNamed)
            paths.insert("./" + path);
        }
      }
    }
    // The paths start at the top, also where the commands run on one of several disks.
    return JobAfterRecovery(
        scenario(),
        fmt::format("{}for path in {}; do\n{}done", scenario().disks.empty() ? "" : "cd ..; ",
                    ShellWords({paths.begin(), paths.end()}), kDescribePath));
  }

  // It is what recovery makes of a state that is compared, and with what it makes of a promise's
  // files.
  JudgedFiles Recovered(JudgedFiles state) {
    if (scenario().recover.empty()) return state;
    if (const uint64_t hash = state.image.Hash(); !recovered_ || recovered_->first != hash)
      recovered_ = {hash,
                    pool().FilesAfter(state.image, JobAfterRecovery(scenario(), ":"), store_)};
    state.image = recovered_->second;
    return state;
  }

  void List(const Image& image, faults::Inode directory, const std::string& prefix,
            Manifest& manifest) const {
    for (const auto& [name, child] : image.Get(directory).entries) {
      const std::string path = prefix + name;
      if (scenario().ignore.HasOnDisk(path) || leftovers_.contains(path)) continue;
      manifest.emplace(path, Find(image, path).value());
      List(image, child, path + '/', manifest);
    }
  }

  std::shared_ptr<const Manifest> ManifestOf(size_t promise) {
    if (const auto known = manifests_.find(promise); known != manifests_.end())
      return known->second;
    // That of the start is needed for every state.
    if (manifests_.size() == kManifestsKept)
      manifests_.erase(manifests_.upper_bound(0), manifests_.end());
    const auto manifest = std::make_shared<Manifest>();
    List(Recovered(StateOfPromise(promise)).image, faults::kRootInode, "", *manifest);
    return manifests_[promise] = manifest;
  }

  // In the files of the promises on either side of the moment. One that both have may be absent
  // only if it is absent then.
  bool Agrees(const Image& image, Sequence moment) {
    const size_t last = promises().LastBefore(moment);
    const std::array sides = {ManifestOf(last), ManifestOf(last + 1)};
    const Image then = promises().At(moment);
    return std::ranges::all_of(sides, [&](const std::shared_ptr<const Manifest>& side) {
      return std::ranges::all_of(*side, [&](const auto& file) {
        const std::optional<Fingerprint> wanted = Find(then, file.first);
        return wanted == Find(image, file.first) ||
               (!wanted && !(sides[0]->contains(file.first) && sides[1]->contains(file.first)));
      });
    });
  }

  const char* Classify(const JudgedFiles& state, size_t last) {
    const Sequence from = promises().MomentOf(last);
    const std::array hints = {state.first_harm, state.point};
    const auto agrees = [&](Sequence moment) { return Agrees(state.image, moment); };
    if (std::ranges::any_of(promises().Moments(from, promises().MomentOf(last + 1), false, hints),
                            agrees))
      return kPartial;

    // The promised files whose bytes no promise has explained yet.
    Manifest strange;
    const std::shared_ptr<const Manifest> promised = ManifestOf(last);
    for (const auto& [path, wanted] : *promised) {
      if (const auto found = Find(state.image, path); found && found != wanted)
        strange[path] = *found;
    }
    bool matches = false;
    for (const Sequence moment : promises().Moments(0, from, true, hints)) {
      const std::shared_ptr<const Manifest> earlier = ManifestOf(promises().LastBefore(moment));
      matches = matches || Holds(state.image, *earlier);
      std::erase_if(strange, [&](const auto& file) {
        return earlier->contains(file.first) && earlier->at(file.first) == file.second;
      });
    }
    if (!strange.empty()) return kCorrupt;
    return matches || std::ranges::any_of(promises().Moments(0, from, false, hints), agrees)
               ? kLost
               : kCorrupt;
  }

  // Whether the state is that of the promises around it, but for parts of appends that neither has.
  bool HasOnlyPartialAppends(const JudgedFiles& state, size_t last) {
    const std::array sides = {ManifestOf(last), ManifestOf(last + 1)};
    const Image promised = promises().AtPromise(last);
    const std::array later = {promises().AtPromise(last + 1), promises().At(state.point)};
    return std::ranges::all_of(*sides[0], [&](const auto& file) {
      const auto& [path, wanted] = file;
      const std::optional<Fingerprint> found = Find(state.image, path);
      if (found == wanted || (found && found == Find(later[0], path))) return true;
      return Extends(state.image.FindFile(path), promised.FindFile(path)) &&
             std::ranges::any_of(later, [&](const Image& image) {
               return Extends(image.FindFile(path), promised.FindFile(path)) &&
                      found->length <= image.FindFile(path)->length();
             });
    });
  }

  // A file that comes back does no harm as a rule. But where a program has done nothing except
  // remove files, that is all that its promise can mean. Returns one that is back then.
  std::optional<std::string> RemovedFileThatIsBack(const JudgedFiles& state, size_t last) {
    const std::array manifests = {ManifestOf(0), ManifestOf(last), ManifestOf(last + 1)};
    const auto& [start, promised, next] = manifests;
    if (promised->size() >= start->size()) return std::nullopt;
    for (const auto& [path, fingerprint] : *promised) {
      if (!start->contains(path) || start->at(path) != fingerprint) return std::nullopt;
    }
    for (const auto& [path, fingerprint] : *start) {
      if (!promised->contains(path) && !next->contains(path) &&
          Find(state.image, path) == fingerprint)
        return path;
    }
    return std::nullopt;
  }

  bool HasFilesOfAPromise(const JudgedFiles& state, size_t last) {
    return Holds(state.image, *ManifestOf(last)) || Holds(state.image, *ManifestOf(last + 1));
  }

  bool Passes(const JudgedFiles& crashed, const JobResult& /*result*/) override {
    const JudgedFiles state = Recovered(crashed);
    const size_t last = promises().LastBefore(state.point);
    return HasFilesOfAPromise(state, last) && !RemovedFileThatIsBack(state, last);
  }

  Failure Explain(const JudgedFiles& crashed, const JobResult& /*result*/) override {
    const JudgedFiles state = Recovered(crashed);
    const size_t last = promises().LastBefore(state.point);
    if (HasFilesOfAPromise(state, last)) {
      const std::string seen =
          fmt::format("\"{}\" is back", OneLine(RemovedFileThatIsBack(state, last).value()));
      return {kLost, "", "a crash can undo a promised removal: " + seen,
              "the files of " + promises().NameOf(last), seen};
    }
    const std::array sides = {ManifestOf(last), ManifestOf(last + 1)};
    std::set<std::string> paths;
    std::vector<std::string> problems;
    for (const std::shared_ptr<const Manifest>& side : sides) {
      for (const auto& [path, wanted] : *side) {
        const std::optional<Fingerprint> found = Find(state.image, path);
        if (found != wanted && paths.insert(path).second && problems.size() < kProblemsNamed)
          problems.push_back(DescribeProblem(
              path,
              sides[1]->contains(path) && sides[1]->at(path) != found ? sides[1]->at(path) : wanted,
              found));
      }
    }
    if (paths.size() > problems.size())
      problems.push_back(fmt::format("{} more files differ", paths.size() - problems.size()));
    Failure failure{.kind = Classify(state, last),
                    .expected = "the files of " + promises().NameOf(last),
                    .seen = fmt::format("{}", fmt::join(problems, ", and "))};
    if (failure.kind == kCorrupt && HasOnlyPartialAppends(state, last)) failure.kind = kPartial;
    if (*sides[0] != *sides[1]) failure.expected += ", or those of " + promises().NameOf(last + 1);
    if (failure.kind == kPartial) {
      failure.message = fmt::format("a crash can leave a change half done, where {}: {}",
                                    failure.seen, PartialAdvice());
    } else {
      failure.message =
          fmt::format("a crash can {} data: {}",
                      failure.kind == kLost ? "lose promised" : "destroy", failure.seen);
    }
    return failure;
  }

  std::map<size_t, std::shared_ptr<const Manifest>> manifests_;     // by promise
  const std::set<std::string> leftovers_ = promises().Leftovers();  // which nobody has promised
  faults::BlockStore store_;
  std::optional<std::pair<uint64_t, Image>> recovered_;  // the latest state's hash, and its files
};

}  // namespace

std::unique_ptr<ProgramJudge> MakeFileJudge(const Scenario& scenario, PromiseLog& promises,
                                            JudgePool& pool) {
  return std::make_unique<FileJudge>(scenario, promises, pool);
}

}  // namespace unplug::fuzz
