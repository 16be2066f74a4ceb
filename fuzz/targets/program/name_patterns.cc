#include "fuzz/targets/program/name_patterns.h"

#include <sys/stat.h>

#include <regex>

namespace unplug::fuzz {
namespace {

using faults::Inode;

class Namer {
 public:
  Namer(const faults::Recording& recording, const Scenario& scenario)
      : said_(scenario.setup + ' ' + scenario.server) {
    for (const std::string& word : scenario.command) said_ += ' ' + word;
    for (const faults::EntryPtr& entry : recording.journal.entries()) {
      const bool is_private =
          entry->traits.access && (entry->traits.access->mode & (S_IRWXG | S_IRWXO)) == 0;
      if (entry->kind == faults::Entry::Kind::kCreate && is_private &&
          (entry->traits.is_directory || recording.origins[entry->sequence].exclusive))
        made_up_[entry->inode] = entry->added.name;
    }
  }

  void Add(const faults::Image& image, Inode directory, const std::string& path,
           const std::string& prefix) {
    for (const auto& [name, child] : image.Get(directory).entries) {
      const std::string pattern = prefix + Pattern(name, child, image.Get(child).is_directory);
      by_inode.emplace(child, pattern);
      by_path.emplace(path + name, pattern);
      Add(image, child, path + name + '/', pattern + '/');
    }
  }

  std::map<Inode, std::string> by_inode = {{faults::kRootInode, "."}};
  std::map<std::string, std::string> by_path;

 private:
  std::string Pattern(std::string name, Inode inode, bool is_directory) const {
    static const std::regex kRandom(R"(\w{6,})");
    static const std::regex kGenerated(
        R"(tmp\W?\w{6,}|[0-9a-fA-F][0-9a-fA-F-]{15,}|(?=[a-f]*\d)[0-9a-f]{7,}|\d+)");
    // As in the object folders of git.
    if (is_directory && name.size() == 2 && std::isxdigit(static_cast<uint8_t>(name[0])) != 0 &&
        std::isxdigit(static_cast<uint8_t>(name[1])) != 0)
      return "*";
    if (const auto made = made_up_.find(inode); made != made_up_.end() && made->second == name) {
      for (std::sregex_iterator word(made->second.begin(), made->second.end(), kRandom), end;
           word != end; ++word) {
        if (said_.find(word->str()) == std::string::npos)
          name.replace(name.find(word->str()), word->length(), "*");
      }
    }
    return std::regex_replace(name, kGenerated, "*");
  }

  std::string said_;                      // by the user, who would not have spelt out a random name
  std::map<Inode, std::string> made_up_;  // names that were made as mkstemp and mkdtemp do it
};

}  // namespace

std::map<Inode, std::string> NamePatterns(const faults::Recording& recording,
                                          const faults::Image& end, const Scenario& scenario) {
  Namer namer(recording, scenario);
  namer.Add(recording.journal.start().durable(), faults::kRootInode, "", "");
  namer.Add(end, faults::kRootInode, "", "");
  for (const faults::EntryPtr& entry : recording.journal.entries()) {
    if (!entry->added.name.empty() && namer.by_path.contains(entry->text))
      namer.by_inode.emplace(entry->inode, namer.by_path.at(entry->text));
  }
  return std::move(namer.by_inode);
}

}  // namespace unplug::fuzz
