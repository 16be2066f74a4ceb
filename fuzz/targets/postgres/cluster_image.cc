#include "fuzz/targets/postgres/cluster_image.h"

#include <cstring>

#include "fuzz/targets/postgres/settings.h"

namespace unplug::fuzz::postgres {
namespace {

using faults::Image;
using faults::Inode;
using faults::kRootInode;

Inode CopyTree(const Image& from, Inode inode, const std::string& path, uint8_t disk, Image& to) {
  faults::Node node = from.Get(inode);
  node.label = path;
  node.disk = disk;
  const Inode copy = to.Add(node);
  for (auto& [name, child] : node.entries)
    child = CopyTree(from, child, (path + '/') += name, disk, to);
  to.Edit(copy) = std::move(node);
  return copy;
}

}  // namespace

std::optional<Inode> DirectoryOf(const Image& image, Node node) {
  return node == Node::kPrimary ? kRootInode : image.Resolve(kStandbyDirectory);
}

Image FilesOf(Image image, Node node) {
  auto entries = image.Get(DirectoryOf(image, node).value()).entries;
  entries.erase(kStandbyDirectory);
  image.Edit(kRootInode).entries = std::move(entries);
  return image;
}

void Graft(const Image& tree, const std::string& name, uint8_t disk, Image& image) {
  const Inode top = CopyTree(tree, kRootInode, name, disk, image);
  image.Edit(kRootInode).entries[name] = top;
}

Image WithStandby(Image cluster) {
  Image standby = cluster;
  const Inode signal = standby.Add(standby.Get(standby.Resolve("PG_VERSION").value()));
  standby.Edit(kRootInode).entries[kStandbySignal] = signal;
  Graft(standby, kStandbyDirectory, 1, cluster);
  return cluster;
}

Image ReadyToRecover(Image image, Node node) {
  auto& entries = image.Edit(DirectoryOf(image, node).value()).entries;
  entries.erase(kLockFile);
  if (const auto signal = entries.extract(kStandbySignal))
    entries[kRecoverySignal] = signal.mapped();
  return image;
}

ControlData ControlData::Of(const Image& cluster) {
  ControlData data;
  const faults::FileContent* file = cluster.FindFile(kControlFile);
  if (file != nullptr && file->length() >= sizeof(data))
    std::memcpy(&data, file->block(0).bytes().data(), sizeof(data));
  return data;
}

}  // namespace unplug::fuzz::postgres
