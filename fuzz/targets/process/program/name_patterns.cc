#include "fuzz/targets/process/program/name_patterns.h"

#include <sys/stat.h>

#include <algorithm>
#include <regex>

namespace unplug::fuzz {
namespace {

using faults::Inode;

bool IsHexadecimal(const std::string& name) {
  return name.find_first_not_of("0123456789abcdef") == std::string::npos;
}

// A store that names its files by their hashes often splits the first digits off as directories.
bool IsStartOfHashes(const faults::Image& image, const std::string& name, Inode directory) {
  constexpr size_t kMinDigitsOfHash = 16;
  const auto& entries = image.Get(directory).entries;
  return IsHexadecimal(name) && !entries.empty() &&
         std::ranges::all_of(entries, [&](const auto& entry) {
           return IsHexadecimal(entry.first.substr(0, kMinDigitsOfHash)) &&
                  (entry.first.size() >= kMinDigitsOfHash ||
                   IsStartOfHashes(image, entry.first, entry.second));
         });
}

class Namer {
 public:
  Namer(const faults::ProcessRecording& recording, const Scenario& scenario)
      : said_(scenario.setup + ' ' + scenario.server + ' ' + scenario.recover + ' ' +
              scenario.restart) {
    for (const std::string& word : scenario.command) said_ += ' ' + word;
    for (const faults::EntryPtr& entry : recording.journal.entries()) {
      // Only a call that fails where the name is taken can be trying out a random one.
      if (entry->kind == faults::Entry::Kind::kCreate &&
          (entry->traits.is_directory || recording.OriginOf(entry->sequence).exclusive))
        made_anew_[entry->inode] = entry.get();
    }
  }

  void AddTree(const faults::Image& image, Inode directory, const std::string& path,
               const std::string& prefix) {
    for (const auto& [name, child] : image.Get(directory).entries) {
      const std::string pattern =
          prefix + (IsStartOfHashes(image, name, child) ? "*" : Pattern(name, child));
      by_inode.emplace(child, pattern);
      by_path.emplace(path + name, pattern);
      AddTree(image, child, path + name + '/', pattern + '/');
    }
  }

  std::string Pattern(std::string name, Inode inode) const {
    static const std::regex kLongWord(R"(\w{6,})");
    static const std::regex kAfterTmp(R"(tmp\w*[a-z]_[A-Za-z0-9]{6}$|tmp\W?[^\W_]\w{5,})");
    // Long and short hashes, letters and digits in a jumble, and counters.
    static const std::regex kGenerated(
        R"([0-9a-fA-F][0-9a-fA-F-]{15,}|(?=[a-f]*\d)[0-9a-f]{7,}|[A-Za-z]*(\d+[A-Za-z]+){2}[A-Za-z0-9]*|\d+)");
    const auto made = made_anew_.find(inode);
    if (made != made_anew_.end() && made->second->added.name == name) {
      // mkstemp and mkdtemp keep others out.
      const bool is_private = (made->second->traits.access.value().mode & (S_IRWXG | S_IRWXO)) == 0;
      const std::string& original = made->second->added.name;
      for (std::sregex_iterator word(original.begin(), original.end(), kLongWord), end;
           is_private && word != end; ++word) {
        const bool is_plain =
            word->str().find_first_not_of("abcdefghijklmnopqrstuvwxyz_") == std::string::npos;
        if (!is_plain && said_.find(word->str()) == std::string::npos)
          name.replace(name.find(word->str()), word->length(), "*");
      }
      if (said_.find(name) == std::string::npos) name = std::regex_replace(name, kAfterTmp, "*");
    }
    return std::regex_replace(name, kGenerated, "*");
  }

  std::map<Inode, std::string> by_inode = {{faults::kRootInode, "."}};
  std::map<std::string, std::string> by_path;

 private:
  std::string said_;  // by the user, who would not have spelt out a random name
  std::map<Inode, const faults::Entry*> made_anew_;
};

}  // namespace

std::map<Inode, std::string> NamePatterns(const faults::ProcessRecording& recording,
                                          const faults::Image& end, const Scenario& scenario) {
  Namer namer(recording, scenario);
  namer.AddTree(recording.journal.start().Cached(), faults::kRootInode, "", "");
  namer.AddTree(end, faults::kRootInode, "", "");
  for (const faults::EntryPtr& entry : recording.journal.entries()) {
    if (!entry->added.name.empty() && namer.by_path.contains(entry->text))
      namer.by_inode.emplace(entry->inode, namer.by_path.at(entry->text));
  }
  std::set<Inode> passing;  // those with no lasting name
  for (const faults::EntryPtr& entry : recording.journal.entries()) {
    const Inode parent = entry->added.directory;
    if (entry->added.name.empty() ||
        (namer.by_inode.contains(entry->inode) && !passing.contains(entry->inode)))
      continue;
    const bool is_at_top = parent == faults::kRootInode || !namer.by_inode.contains(parent);
    namer.by_inode[entry->inode] = (is_at_top ? "" : namer.by_inode.at(parent) + '/') +
                                   namer.Pattern(entry->added.name, entry->inode);
    passing.insert(entry->inode);
  }
  return std::move(namer.by_inode);
}

}  // namespace unplug::fuzz
