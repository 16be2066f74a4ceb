#include "fuzz/libfuzzer/corpus_backlog.h"

#include <algorithm>
#include <filesystem>

#include "fuzz/case/errors.h"
#include "fuzz/case/stored_files.h"

namespace unplug::fuzz {

CorpusBacklog::CorpusBacklog(const Target& target, GuidedOptions options)
    : options_(std::move(options)), mutator_(target, options_.limits) {
  for (const std::string& directory : options_.corpus) Add(directory);
}

Launcher CorpusBacklog::launcher() const {
  GuidedOptions without_corpus = options_;
  without_corpus.corpus.clear();
  return GuidedLauncher(std::move(without_corpus));
}

void CorpusBacklog::Refresh() { Add(options_.corpus.at(0)); }

void CorpusBacklog::Add(const std::string& directory) {
  const auto known = std::ssize(waiting_);
  for (const auto& file : std::filesystem::recursive_directory_iterator(directory)) {
    // An empty file is one that a worker is about to write.
    if (!seen_.contains(file.path()) && file.is_regular_file() && file.file_size() > 0)
      waiting_.push_back(*seen_.insert(file.path()).first);
  }
  std::sort(waiting_.begin() + known, waiting_.end());
}

std::optional<Run> CorpusBacklog::Take() {
  std::optional<Run> run;
  for (; !run && !waiting_.empty(); waiting_.pop_back()) {
    try {
      run = mutator_.Read(ReadWholeFile(waiting_.back(), kMaxInputBytes));
    } catch (const BadInput&) {
      // A corpus may hold anything, and the search passes over such a file too.
      continue;
    }
  }
  return run;
}

}  // namespace unplug::fuzz
