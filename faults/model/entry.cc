#include "faults/model/entry.h"

#include <fmt/core.h>

namespace unplug::faults {

void SetTime(const Entry& entry, Node& node) {
  if (entry.modified && (!node.modified || node.modified->version <= entry.sequence))
    node.modified = {*entry.modified, entry.sequence + 1, entry.kind == Entry::Kind::kTime};
}

void ChangeNames(const Entry& entry, Image& image) {
  if (!entry.removed.name.empty()) {
    Node& directory = image.Edit(entry.removed.directory);
    directory.entries.erase(entry.removed.name);
    if (entry.exchanges) directory.entries[entry.removed.name] = *entry.replaced;
    SetTime(entry, directory);
  }
  if (!entry.added.name.empty()) {
    Node& directory = image.Edit(entry.added.directory);
    directory.entries[entry.added.name] = entry.inode;
    SetTime(entry, directory);
  }
}

void ChangeTraits(const Entry& entry, Image& image) {
  Node& node = image.Edit(entry.inode);
  if (entry.kind == Entry::Kind::kAccess) node.access = entry.traits.access;
  if (entry.kind == Entry::Kind::kAttribute) {
    node.attributes.erase(entry.text);
    node.attributes.insert(entry.traits.attributes.begin(), entry.traits.attributes.end());
  }
  SetTime(entry, node);
}

std::string Describe(const Entry& entry, const std::string& label) {
  switch (entry.kind) {
    case Entry::Kind::kWrite:
      return fmt::format("write {} bytes at {} of {}", entry.length, entry.offset, label);
    case Entry::Kind::kResize:
      return fmt::format("resize {} from {} to {} bytes", label, entry.file_length_before,
                         entry.file_length_after);
    case Entry::Kind::kCreate:
      if (entry.text.empty()) return "create a file with no name";
      if (entry.traits.is_symlink())
        return fmt::format("symlink {} to {}", entry.text, entry.traits.link_target);
      return fmt::format("{} {}", entry.traits.is_directory ? "mkdir" : "create", entry.text);
    case Entry::Kind::kLink:
      return fmt::format("link {}", entry.text);
    case Entry::Kind::kUnlink:
      return fmt::format("{} {}", entry.traits.is_directory ? "rmdir" : "unlink", entry.text);
    case Entry::Kind::kRename:
      if (entry.exchanges) return fmt::format("exchange {} and {}", entry.removed.name, entry.text);
      return fmt::format("rename {} to {}", entry.removed.name, entry.text);
    case Entry::Kind::kAccess:
      return fmt::format("set the mode or owner of {}", label);
    case Entry::Kind::kAttribute:
      return fmt::format("{} the attribute {} of {}",
                         entry.traits.attributes.empty() ? "remove" : "set", entry.text, label);
    case Entry::Kind::kTime:
      return fmt::format("set the time of {}", label);
    case Entry::Kind::kReserve:
      if (entry.length == 0)
        return fmt::format("clear a range up to {} of {}", entry.offset, label);
      return fmt::format("reserve {} bytes at {} of {}", entry.length, entry.offset, label);
    case Entry::Kind::kPromise:
      return fmt::format("promise: {}", entry.text);
    case Entry::Kind::kSync:
      break;
  }
  constexpr std::array kOutcomes = {"", ", which fails with EIO", ", which the disk ignores"};
  return fmt::format("sync {} ({}){}", entry.scope == SyncScope::kEverything ? "everything" : label,
                     entry.text, kOutcomes.at(static_cast<size_t>(entry.outcome)));
}

}  // namespace unplug::faults
