// The files as a running workload sees them, and the journal of how they came to be so.
#pragma once

#include <functional>

#include "faults/model/journal.h"

namespace unplug::faults {

// A name, and the path that leads to it from the root.
struct Place {
  DirectoryName name;
  std::string path;
};

// Each call adds to the journal, and takes for granted that a kernel has allowed it.
class PageCache {
 public:
  // Sees each entry once it is in the journal, and the image has it. For a write, `overwritten` is
  // what the blocks that it touched held before.
  using Listener =
      std::function<void(const EntryPtr& entry, const std::vector<Block>& overwritten)>;

  explicit PageCache(const DiskState& start) : journal_(start), image_(start.Cached()) {}

  const Journal& journal() const { return journal_; }
  const Image& image() const { return image_; }
  void Listen(Listener listener) { listeners_.push_back(std::move(listener)); }

  // Has the entries from now on give their files and directories this modification time.
  void SetClock(std::optional<int64_t> nanoseconds) { clock_ = nanoseconds; }

  // Makes a file, a directory or a symlink. An empty place makes a file with no name.
  Inode Create(const Place& place, const Traits& traits);
  void Link(Inode inode, const Place& to);
  void Rename(const DirectoryName& from, const Place& to);
  // Has the two names trade what they stand for.
  void Exchange(const Place& from, const Place& to);
  void Remove(const Place& place);

  // Records a write. `fill` changes just that range, and lengthens the file as needed.
  void Write(Inode inode, uint64_t offset, uint64_t length,
             const std::function<void(FileContent&)>& fill, bool mapped = false);
  // Makes no entry if the file has this length. `allocates` says that fallocate does it.
  void Resize(Inode inode, uint64_t length, bool allocates = false);
  // Notes that fallocate has set blocks aside for this range. The length stays.
  void Reserve(Inode inode, uint64_t offset, uint64_t length);
  // Makes an entry for the mode and owner, and one for each attribute, where they differ.
  void SetAccessAndAttributes(Inode inode, const Traits& traits);
  // Gives the inode the clock's time, as utimes does.
  void Touch(Inode inode);

  // Records a sync or a promise, which change no file.
  void Record(Entry&& entry, const std::vector<Block>& overwritten = {});
  // Makes no entry.
  void Relabel(Inode inode, const std::string& label);

  // Returns what the name stands for now.
  std::optional<Inode> Find(const DirectoryName& name) const;

  // These three are for a cache that knows only a part of its disk, and whose listener follows the
  // entries. The first empties the journal, whose start is then of no use but for its profile.
  void DropEntries();
  // Returns the image, to change it with no entry.
  Image& EditImage() { return image_; }
  // Takes away a node to which nothing refers.
  void RemoveNode(Inode inode);

 private:
  Entry RenameEntry(const DirectoryName& from, const Place& to) const;
  // Adds the directories between the root and the place.
  void AddAncestors(const Place& place, std::vector<Inode>& directories) const;

  bool IsReserved(Inode inode, uint64_t offset, uint64_t end) const;

  Journal journal_;
  Image image_;
  std::vector<Listener> listeners_;
  std::optional<int64_t> clock_;
  std::multimap<Inode, std::pair<uint64_t, uint64_t>> reserved_;  // each range's start and end
};

}  // namespace unplug::faults
