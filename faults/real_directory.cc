#include "faults/real_directory.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <system_error>

namespace unplug::faults {
namespace {

namespace fs = std::filesystem;

FileContent MapFile(const fs::path& path) {
  FileContent content;
  const uint64_t length = fs::file_size(path);
  if (length == 0) return content;
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  void* address =
      descriptor < 0 ? MAP_FAILED : mmap(nullptr, length, PROT_READ, MAP_SHARED, descriptor, 0);
  const int error = errno;
  if (descriptor >= 0) close(descriptor);
  if (address == MAP_FAILED) {
    throw std::system_error(error, std::generic_category(),
                            "could not read \"" + path.string() + "\"");
  }
  const std::shared_ptr<void> mapping(address, [length](void* start) { munmap(start, length); });
  content.Resize(length);
  for (uint64_t index = 0; index * kBlockBytes < length; ++index) {
    content.CopyFrom(Block({mapping, static_cast<const BlockBytes*>(address) + index}), index);
  }
  return content;
}

void WriteNode(const Image& image, Inode inode, const fs::path& path) {
  const Node& node = image.Get(inode);
  if (node.is_directory) {
    fs::create_directory(path);
    for (const auto& [name, child] : node.entries) WriteNode(image, child, path / name);
    return;
  }
  std::ofstream file(path, std::ios::binary);
  for (uint64_t offset = 0; offset < node.content.length(); offset += kBlockBytes) {
    const Bytes block = node.content.block(offset / kBlockBytes).bytes();
    file.write(reinterpret_cast<const char*>(block.data()),
               static_cast<std::streamsize>(std::min(kBlockBytes, node.content.length() - offset)));
  }
  if (!file.flush())
    throw std::system_error(errno, std::generic_category(),
                            "could not write \"" + path.string() + "\"");
}

}  // namespace

void WriteDirectory(const Image& image, const std::string& path) {
  WriteNode(image, kRootInode, path);
}

Image MapDirectory(const std::string& path) {
  Image image;
  std::vector<Inode> parents = {kRootInode};
  const auto options = fs::directory_options::skip_permission_denied |
                       fs::directory_options::follow_directory_symlink;
  for (fs::recursive_directory_iterator entry(path, options), end; entry != end; ++entry) {
    if (!entry->is_directory() && !entry->is_regular_file()) continue;
    const Inode inode = image.Add(entry->is_directory());
    image.Edit(inode).label = entry->path().lexically_relative(path);
    if (entry->is_regular_file()) image.Edit(inode).content = MapFile(entry->path());
    parents.resize(entry.depth() + 1);
    image.Edit(parents.back()).entries[entry->path().filename()] = inode;
    parents.push_back(inode);
  }
  return image;
}

}  // namespace unplug::faults
