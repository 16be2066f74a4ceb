// Looks at a real directory after each call that may have changed it, and journals what did.
#pragma once

#include "faults/model/page_cache.h"
#include "faults/process/outside_files.h"
#include "faults/system/real_directory.h"

namespace unplug::faults {

// It trusts what it sees and not what a call returned, so a call that was cut short by a kill is no
// special case. Paths are as we can open them.
class DirectoryTracker {
 public:
  // One of the directory's files, open for us to read.
  struct File {
    Inode inode{};
    std::shared_ptr<const Descriptor> reader;
    std::shared_ptr<const void> pin;
  };

  // A name in one of the directory's directories.
  struct Name {
    std::shared_ptr<const Descriptor> dir;
    DirectoryName name;
  };

  // Reads the directory. All that is in the directory counts as durable. If it `has_disks`, each
  // directory in it is a disk of its own.
  DirectoryTracker(const std::string& directory, BlockStore& store, const Profile& profile,
                   bool has_disks);

  // Goes on with a directory that holds the cache's image.
  DirectoryTracker(std::string directory, BlockStore& store, PageCache cache);
  DirectoryTracker(const DirectoryTracker&) = delete;
  DirectoryTracker& operator=(const DirectoryTracker&) = delete;
  virtual ~DirectoryTracker() = default;

  // Tells the tracker which real file a node is, such as one of the image's that have no name.
  virtual void Recognise(Inode inode, const struct stat& status);

  const std::string& directory() const { return directory_; }
  PageCache& cache() { return cache_; }
  OutsideFiles& outside() { return outside_; }
  uint8_t DiskOf(Inode inode) const { return cache_.image().Get(inode).disk; }
  // Returns the top directory of each disk.
  std::vector<Inode> DiskRoots() const;

  // Whether a sync of this whole file system reaches the directory.
  virtual bool LiesOn(dev_t device) const;

  // These three give nothing for what lies outside the directory.
  virtual std::optional<Inode> Identify(const std::string& path, const struct stat& status);
  std::optional<File> Open(const std::string& path, const struct stat& status);
  virtual std::optional<Name> Resolve(std::string path);

  // These four matter to a tracker that has not read all of the directory, and that forgets.
  // The first comes before a call or a mapping can change this range, or the length. It returns
  // false if that cannot be journalled; otherwise HasChanged follows.
  virtual bool WillChange(const File& /*file*/, uint64_t /*offset*/, uint64_t /*length*/) {
    return true;
  }
  virtual void HasChanged(const File& /*file*/) {}
  // Comes before a call that may take this name from its file.
  virtual void WillRemove(const Name& /*name*/) {}
  // Returns a token. While that lives, the number stands for the same node.
  virtual std::shared_ptr<const void> Pin(Inode /*inode*/) { return nullptr; }

  void Wrote(const File& file, uint64_t offset, uint64_t length);
  // Records a change of the file's length. `allocates` says that fallocate has changed it.
  void MatchLength(const File& file, bool allocates = false);
  // Records any change of the length, and the bytes in a range. Stores through a mapping get an
  // entry for each block.
  void MatchBytes(const File& file, uint64_t offset = 0, uint64_t length = INT64_MAX,
                  bool mapped = false);
  // Records any change of the mode, the owner and the attributes; or, after utimes, the time.
  // `handle` may be of O_PATH.
  void MatchTraits(Inode inode, int handle);
  virtual void MatchTime(Inode inode, int handle);
  // Brings the image up to date, after a call that makes or removes the name.
  void MatchName(const Name& name);
  // Does the same after a call that gives it to a file that exists, which may come from outside.
  void MatchLink(const Name& name, std::optional<Inode> source);
  virtual void MatchRename(const std::optional<Name>& from, const std::optional<Name>& to);
  // Records a new file of O_TMPFILE, to which the path leads.
  void AddNameless(const std::string& path);

 protected:
  // Knows nothing yet but an empty root.
  DirectoryTracker(std::string directory, BlockStore& store, const Profile& profile)
      : directory_(std::move(directory)), store_(store), cache_(DiskState(profile)) {}

  Place PlaceOf(const DirectoryName& name) const;
  // Returns whether one of our nodes has gone from the one name to the other.
  bool MatchMove(const Name& from, const Name& to);
  // Journals a file or a tree that has come from outside. What was not synced there is pending.
  virtual Inode BringIn(int dir, const std::string& name, const Place& place,
                        const std::string& label);
  // Notes that the node has lost a name.
  void Forget(std::optional<Inode> inode);

  std::string directory_;
  BlockStore& store_;
  std::map<FileId, Inode> inodes_;  // a number may have been reused since its file lost its names
  PageCache cache_;
  OutsideFiles outside_;
  std::map<Inode, int> name_counts_;
  std::map<Inode, std::shared_ptr<const Descriptor>> readers_;
  uint64_t most_file_bytes_ = kMaxFileBytes;
  int most_depth_ = kMaxDepth;

 private:
  void RecogniseAllBelow(int dir, Inode directory);
  // Returns what the name really stands for, if it is a node that has a name, or else `also`.
  std::optional<Inode> Look(const Name& name, std::optional<Inode> also = {}) const;
  // `path` is where it is made, or will get its name.
  Inode Create(const Place& place, const std::string& path, Traits traits,
               const struct stat& status);
  void BringInBytes(const File& file, const OutsideFiles::Synced* synced);
  void BringInNames(Inode directory, int dir, const std::set<std::string>& unsynced);
  // Journals that all that the inode holds so far was durable before it came here.
  void NoteSyncedOutside(Inode inode);
  // Gives the next entries the modification time that this open file has now.
  void ReadClock(int file);
  void Relabel(Inode inode, const std::string& path);
  void Write(const File& file, uint64_t offset, uint64_t length, bool mapped);
};

}  // namespace unplug::faults
