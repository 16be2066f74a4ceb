#include "faults/system/mirror.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "faults/system/descriptor.h"
#include "faults/system/real_directory.h"

namespace unplug::faults {
namespace {

constexpr uint64_t kMinBytesToKeep = uint64_t{64} * 1024;

bool Lacks(const Node& node, mode_t bits) {
  return node.access && (node.access->mode & bits) != bits;
}

// Turns the file from `was` into `node`. It makes the file, if that is not there.
void Patch(int directory, const std::string& name, const Node& was, const Node& node) {
  if (Lacks(was, S_IWUSR) || Lacks(node, S_IWUSR)) fchmodat(directory, name.c_str(), S_IWUSR, 0);
  const Descriptor file(
      Checked(openat(directory, name.c_str(), O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666),
              "write", name));
  PatchFile(file.get(), was.content, node.content, name);
  WriteTraits(directory, name, was, node);
}

std::string NumberOf(Inode inode) { return std::to_string(static_cast<uint32_t>(inode)); }

}  // namespace

// A directory that is opened only once there is something to do in it. For that long, its owner may
// do anything there.
class Mirror::Directory {
 public:
  explicit Directory(int root) : descriptor_(root) {}
  // `node` has the mode that it has now.
  Directory(Directory& parent, const std::string& name, const Node& node)
      : parent_(&parent), name_(&name), node_(&node) {}
  Directory(const Directory&) = delete;
  Directory& operator=(const Directory&) = delete;
  ~Directory() {
    if (opened_ && Lacks(*node_, S_IRWXU)) fchmod(descriptor_, node_->access->mode);
  }

  int Open() {
    if (descriptor_ >= 0) return descriptor_;
    if (Lacks(*node_, S_IRWXU)) fchmodat(parent_->Open(), name_->c_str(), S_IRWXU, 0);
    opened_ = Descriptor(Checked(
        openat(parent_->Open(), name_->c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC),
        "open", *name_));
    return descriptor_ = opened_.get();
  }

  std::string PathOf(const std::string& name) const {
    return parent_ == nullptr ? name : parent_->PathOf(*name_) + '/' + name;
  }

 private:
  Directory* parent_ = nullptr;
  const std::string* name_ = nullptr;
  const Node* node_ = nullptr;
  int descriptor_ = -1;
  Descriptor opened_;
};

void Mirror::Assume(const Image& image) {
  shown_ = image;
  NotePaths(kRootInode, "");
}

void Mirror::NotePaths(Inode directory, const std::string& prefix) {
  for (const auto& [name, child] : shown_.Get(directory).entries) {
    if (shown_.Get(child).is_file()) paths_[child].insert(prefix + name);
    if (shown_.Get(child).is_directory) NotePaths(child, prefix + name + '/');
  }
}

void Mirror::Materialize(const Image& image) {
  if (Lacks(shown_.Get(kRootInode), S_IRWXU)) fchmod(root_, S_IRWXU);
  Directory root(root_);
  Prune(root, kRootInode, image);
  Fill(root, kRootInode, false, image);
  WriteTraits(root_, ".", shown_.Get(kRootInode), image.Get(kRootInode));
  shown_ = image;
}

// Whether the other image's directory has the same name for the same kind of node.
bool Mirror::Stays(const std::string& name, Inode child, const Node& directory, const Node& other,
                   const Image& next) const {
  if (&directory != &other) {
    const auto found = other.entries.find(name);
    if (found == other.entries.end() || found->second != child) return false;
  }
  return shown_.Get(child).is_directory == next.Get(child).is_directory &&
         shown_.Get(child).link_target == next.Get(child).link_target;
}

void Mirror::Prune(Directory& dir, Inode directory, const Image& next) {
  for (const auto& [name, child] : shown_.Get(directory).entries) {
    const Node& node = shown_.Get(child);
    if (!Stays(name, child, shown_.Get(directory), next.Get(directory), next)) {
      Drop(dir, name, child);
    } else if (node.is_directory) {
      Directory inner(dir, name, node);
      Prune(inner, child, next);
    }
  }
}

void Mirror::Drop(Directory& dir, const std::string& name, Inode inode) {
  const Node& node = shown_.Get(inode);
  if (node.is_directory) {
    Directory inner(dir, name, node);
    for (const auto& [inner_name, child] : node.entries) Drop(inner, inner_name, child);
  }
  if (node.is_file()) paths_[inode].erase(dir.PathOf(name));
  if (spare_ >= 0 && node.content.length() >= kMinBytesToKeep && paths_[inode].empty()) {
    Checked(renameat(dir.Open(), name.c_str(), spare_, NumberOf(inode).c_str()), "move", name);
    waiting_[inode] = node;
    return;
  }
  Checked(unlinkat(dir.Open(), name.c_str(), node.is_directory ? AT_REMOVEDIR : 0), "remove", name);
}

void Mirror::Fill(Directory& dir, Inode directory, bool is_new, const Image& next) {
  const Node fresh;
  for (const auto& [name, child] : next.Get(directory).entries) {
    const Node& node = next.Get(child);
    const bool stays =
        !is_new && Stays(name, child, next.Get(directory), shown_.Get(directory), next);
    const Node& was = stays ? shown_.Get(child) : fresh;
    if (node.is_file()) {
      if (!stays) AddFile(dir, name, child, node);
      if (stays && &was != &node) Patch(dir.Open(), name, was, node);
      continue;
    }
    if (!stays) {
      Checked(node.is_directory ? mkdirat(dir.Open(), name.c_str(), 0777)
                                : symlinkat(node.link_target.c_str(), dir.Open(), name.c_str()),
              "make", name);
    }
    if (node.is_directory) {
      Directory inner(dir, name, was);
      Fill(inner, child, !stays, next);
    }
    if (&was != &node) WriteTraits(dir.Open(), name, was, node);
  }
}

void Mirror::AddFile(Directory& dir, const std::string& name, Inode inode, const Node& node) {
  std::set<std::string>& paths = paths_[inode];
  if (!paths.empty()) {
    // It is patched under its other name.
    Checked(linkat(root_, paths.begin()->c_str(), dir.Open(), name.c_str(), 0), "link", name);
  } else if (const auto waiting = waiting_.extract(inode)) {
    Checked(renameat(spare_, NumberOf(inode).c_str(), dir.Open(), name.c_str()), "move", name);
    Patch(dir.Open(), name, waiting.mapped(), node);
  } else {
    Patch(dir.Open(), name, {}, node);
  }
  paths.insert(dir.PathOf(name));
}

}  // namespace unplug::faults
