#include "faults/in_place/rewrite.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <ranges>

namespace unplug::faults {
namespace {

constexpr size_t kMaxOpenDirectories = 64;

// A name in an image, and what it stands for.
struct Link {
  DirectoryName name;
  Inode node{};
};

// Lists each directory before the names in it.
void ListLinks(const Image& image, Inode directory, std::vector<Link>& links) {
  for (const auto& [name, child] : image.Get(directory).entries) {
    links.push_back({{directory, name}, child});
    ListLinks(image, child, links);
  }
}

// Names change in two passes, so that no order of moves can block itself. The first takes away each
// name that does not stay, and parks what is still wanted under a spare name. The second gives out
// the new names.
class Rewriter {
 public:
  Rewriter(const PartialTracker& tracker, const Image& wanted, const ChangeLog& log)
      : tracker_(tracker), now_(tracker.image()), wanted_(wanted), log_(log) {
    ListLinks(now_, kRootInode, old_links_);
    ListLinks(wanted_, kRootInode, new_links_);
    for (const Link& link : new_links_) survivors_.insert(link.node);
    for (const Link& link : old_links_) {
      if (!places_.contains(link.node) || Stays(link, wanted_)) places_[link.node] = link.name;
    }
  }

  void Rewrite(const std::set<Inode>& nodes) {
    for (const Link& link : std::views::reverse(old_links_)) {
      if (!Stays(link, wanted_)) TakeAway(link);
    }
    for (const Link& link : new_links_) {
      if (!Stays(link, now_)) Give(link);
    }
    // A directory's mode may lock us out of what lies in it, so children come first.
    std::set<Inode> done;
    for (const Link& link : std::views::reverse(new_links_)) {
      const Inode inode = link.node;
      if ((nodes.contains(inode) || needs_traits_.contains(inode)) && done.insert(inode).second)
        Patch(inode);
    }
    if (nodes.contains(kRootInode) || needs_traits_.contains(kRootInode)) Patch(kRootInode);
  }

 private:
  bool Stays(const Link& link, const Image& other) const {
    const auto& names = other.Get(link.name.directory).entries;
    const auto found = names.find(link.name.name);
    return found != names.end() && found->second == link.node &&
           survivors_.contains(link.name.directory);
  }

  std::string PathOf(const DirectoryName& name) const {
    return (name.directory == kRootInode ? tracker_.root()
                                         : PathOf(places_.at(name.directory)) + '/') +
           name.name;
  }
  std::string PathOf(Inode inode) const {
    return inode == kRootInode ? tracker_.root() : PathOf(places_.at(inode));
  }

  // Returns a handle on the node, which is the one that was recorded.
  Descriptor Handle(Inode inode) {
    const std::string path = PathOf(inode);
    constexpr int kFlags = O_PATH | O_NOFOLLOW | O_CLOEXEC;
    Descriptor handle(Checked(inode == kRootInode
                                  ? open(path.c_str(), kFlags)
                                  : openat(Enter(places_.at(inode).directory)->get(),
                                           places_.at(inode).name.c_str(), kFlags),
                              "open", path));
    struct stat status{};
    fstat(handle.get(), &status);
    if (!remade_.contains(inode) && IdOf(status) != tracker_.RealIdOf(inode))
      throw std::runtime_error(fmt::format("\"{}\" was replaced during a power loss", path));
    return handle;
  }

  // Gives the owner these rights on the node, until Patch sets its mode.
  void Unlock(Inode inode, const Descriptor& handle, mode_t rights) {
    struct stat status{};
    fstat(handle.get(), &status);
    if ((status.st_mode & rights) == rights || geteuid() == 0) return;
    log_("unlock " + PathOf(inode));
    Checked(chmod(handle.path().c_str(), status.st_mode | rights), "set the mode of",
            PathOf(inode));
    needs_traits_.insert(inode);
  }

  // Returns the directory, which may be passed through, or changed.
  std::shared_ptr<const Descriptor> Enter(Inode directory, mode_t rights = S_IXUSR) {
    if (!directories_.contains(directory)) {
      auto handle = std::make_shared<const Descriptor>(Handle(directory));
      if (directories_.size() == kMaxOpenDirectories) directories_.clear();
      directories_[directory] = std::move(handle);
    }
    std::shared_ptr<const Descriptor> dir = directories_.at(directory);
    Unlock(directory, *dir, rights);
    return dir;
  }
  std::shared_ptr<const Descriptor> EnterToChange(Inode directory) {
    return Enter(directory, S_IXUSR | S_IWUSR);
  }

  void Move(Inode inode, const DirectoryName& from, const DirectoryName& to) {
    // Moving a directory rewrites its "..", which takes the right to change it.
    if (now_.Get(inode).is_directory) EnterToChange(inode);
    const auto source = EnterToChange(from.directory);
    const auto destination = EnterToChange(to.directory);
    log_(fmt::format("move {} to {}", PathOf(from), PathOf(to)));
    // NFS has no RENAME_NOREPLACE.
    if (faccessat(destination->get(), to.name.c_str(), F_OK, AT_SYMLINK_NOFOLLOW) == 0)
      throw std::runtime_error(fmt::format("\"{}\" has appeared during a power loss", PathOf(to)));
    Checked(renameat(source->get(), from.name.c_str(), destination->get(), to.name.c_str()), "move",
            PathOf(from));
    places_[inode] = to;
  }

  void TakeAway(const Link& link) {
    if (survivors_.contains(link.node) && places_.at(link.node) == link.name) {
      Inode near = link.name.directory;
      while (!survivors_.contains(near)) near = places_.at(near).directory;
      parked_.insert(link.node);
      return Move(link.node, link.name,
                  {near, fmt::format(".unplug-{}-{}", getpid(), static_cast<uint32_t>(link.node))});
    }
    const auto dir = EnterToChange(link.name.directory);
    log_("remove " + PathOf(link.name));
    Checked(unlinkat(dir->get(), link.name.name.c_str(),
                     now_.Get(link.node).is_directory ? AT_REMOVEDIR : 0),
            "remove", PathOf(link.name));
  }

  void Give(const Link& link) {
    if (parked_.erase(link.node) > 0)
      return Move(link.node, DirectoryName(places_.at(link.node)), link.name);
    const auto dir = EnterToChange(link.name.directory);
    const std::string path = PathOf(link.name);
    const char* name = link.name.name.c_str();
    const Node& node = now_.Get(link.node);
    if (places_.contains(link.node)) {
      const DirectoryName& other = places_.at(link.node);
      log_(fmt::format("link {} to {}", path, PathOf(other)));
      Checked(linkat(Enter(other.directory)->get(), other.name.c_str(), dir->get(), name, 0),
              "link", path);
      return;
    }
    log_("bring back " + path);
    places_[link.node] = link.name;
    const Descriptor* removed = tracker_.RemovedFile(link.node);
    // That works if it still has a name that we do not know.
    if (removed != nullptr &&
        linkat(AT_FDCWD, removed->path().c_str(), dir->get(), name, AT_SYMLINK_FOLLOW) == 0)
      return;
    remade_.insert(link.node);
    needs_traits_.insert(link.node);
    if (!node.is_file()) {
      Checked(node.is_directory ? mkdirat(dir->get(), name, S_IRWXU)
                                : symlinkat(node.link_target.c_str(), dir->get(), name),
              "make", path);
      return;
    }
    UNPLUG_ASSERT(removed != nullptr);
    const Descriptor copy(Checked(
        openat(dir->get(), name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR),
        "make", path));
    ForEachBlock(removed->get(), 0, node.content.block_count(), [&](uint64_t index, Bytes bytes) {
      WriteAt(copy.get(), index * kBlockBytes, bytes);
    });
    Checked(ftruncate(copy.get(), static_cast<off_t>(node.content.length())), "resize", path);
  }

  void Patch(Inode inode) {
    const Node& was = now_.Get(inode);
    const Node& node = wanted_.Get(inode);
    const std::string path = PathOf(inode);
    const Descriptor handle = Handle(inode);
    const bool has_other_bytes =
        was.is_file() && now_.ContentHash(inode) != wanted_.ContentHash(inode);
    if (has_other_bytes) {
      Unlock(inode, handle, S_IWUSR);
      log_(fmt::format("rewrite {}, from {} to {} bytes", path, was.content.length(),
                       node.content.length()));
      PatchFile(
          Descriptor(Checked(open(handle.path().c_str(), O_WRONLY | O_CLOEXEC), "write", path))
              .get(),
          was.content, node.content, path);
    }
    const bool has_other_time = was.modified && was.modified->is_explicit &&
                                was.modified->version != node.modified->version;
    if (!has_other_bytes && !has_other_time && was.access == node.access &&
        was.attributes == node.attributes && !needs_traits_.contains(inode))
      return;
    log_("set the mode, owner, attributes and time of " + path);
    Traits from = was;
    Traits to = node;
    // An attribute that the crash leaves alone may have been changed by others since we read it.
    for (const auto& [name, value] : was.attributes) {
      if (remade_.contains(inode) || !to.attributes.contains(name) ||
          to.attributes.at(name) != value)
        continue;
      from.attributes.erase(name);
      to.attributes.erase(name);
    }
    if (inode == kRootInode) return WriteTraits(handle.get(), ".", from, to);
    WriteTraits(Enter(places_.at(inode).directory)->get(), places_.at(inode).name, from, to);
  }

  const PartialTracker& tracker_;
  const Image& now_;
  const Image& wanted_;
  const ChangeLog& log_;
  std::vector<Link> old_links_;
  std::vector<Link> new_links_;
  std::set<Inode> survivors_ = {kRootInode};  // that have a name in the end
  std::map<Inode, DirectoryName> places_;     // a name that each node really has at the moment
  std::set<Inode> parked_;
  std::set<Inode> remade_;  // that are new real files
  std::set<Inode> needs_traits_;
  std::map<Inode, std::shared_ptr<const Descriptor>> directories_;
};

}  // namespace

void RewriteInPlace(const PartialTracker& tracker, const Image& wanted,
                    const std::set<Inode>& nodes, const ChangeLog& log) {
  Rewriter(tracker, wanted, log).Rewrite(nodes);
}

}  // namespace unplug::faults
