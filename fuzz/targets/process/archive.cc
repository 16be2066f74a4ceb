#include "fuzz/targets/process/archive.h"

#include <linux/limits.h>
#include <zstd.h>

#include <algorithm>
#include <unordered_map>

#include "faults/system/real_directory.h"
#include "fuzz/case/case_file.h"

namespace unplug::fuzz {
namespace {

using faults::Bytes;
using faults::Image;
using faults::Inode;
using faults::kBlockBytes;

// kDetails comes before the tag of a node that has a time or attributes.
enum class Tag : uint8_t { kDirectory, kFile, kSymlink, kHardLink, kDetails };

// A block's reference: these two, or else the number of an earlier block, from 2 on.
constexpr uint64_t kZeroBlock = 0;
constexpr uint64_t kNewBlock = 1;

constexpr size_t kBufferBytes = size_t{128} * 1024;
constexpr uint64_t kMaxImages = 16;
constexpr uint64_t kMaxNodes = 4'000'000;
constexpr uint64_t kMaxAttributeBytes = uint64_t{256} << 20;
constexpr uint64_t kMaxBlocks = uint64_t{32} << 20;

class Writer {
 public:
  explicit Writer(int file) : file_(file) {
    ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_compressionLevel, 1);
    ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_checksumFlag, 1);
  }

  void Write(const std::vector<Image>& images) {
    Number(images.size());
    for (const Image& image : images) {
      files_.clear();
      WriteNode(image, faults::kRootInode);
    }
    Flush(ZSTD_e_end);
  }

 private:
  void Flush(ZSTD_EndDirective directive) {
    ZSTD_inBuffer in{pending_.data(), pending_.size(), 0};
    std::vector<uint8_t> packed(kBufferBytes);
    for (size_t left = 1; in.pos < in.size || (directive == ZSTD_e_end && left > 0);) {
      ZSTD_outBuffer out{packed.data(), packed.size(), 0};
      left = ZSTD_compressStream2(context_.get(), &out, &in, directive);
      if (ZSTD_isError(left) != 0) throw std::runtime_error(ZSTD_getErrorName(left));
      faults::WriteAt(file_, written_, Bytes(packed).first(out.pos));
      written_ += out.pos;
    }
    pending_.clear();
  }

  // Seven bits to a byte, the low ones first.
  void Number(uint64_t number) {
    if (pending_.size() >= kBufferBytes) Flush(ZSTD_e_continue);
    for (; number >= 0x80; number >>= 7) pending_.push_back(static_cast<uint8_t>(number | 0x80));
    pending_.push_back(static_cast<uint8_t>(number));
  }

  void Text(const std::string& text) {
    Number(text.size());
    pending_.insert(pending_.end(), text.begin(), text.end());
  }

  void WriteDetails(const faults::Traits& traits) {
    Number(static_cast<uint64_t>(Tag::kDetails));
    Number(!traits.modified ? 0 : traits.modified->is_explicit ? 2 : 1);
    if (traits.modified) {
      const auto time = static_cast<uint64_t>(traits.modified->nanoseconds);
      for (const uint64_t number : {time >> 32, time & UINT32_MAX, traits.modified->version})
        Number(number);
    }
    Number(traits.attributes.size());
    for (const auto& [name, value] : traits.attributes) {
      Text(name);
      Text(value);
    }
  }

  void WriteNode(const Image& image, Inode inode) {
    const faults::Node& node = image.Get(inode);
    if (node.is_file()) {
      if (const auto [earlier, is_new] = files_.try_emplace(inode, files_.size()); !is_new) {
        Number(static_cast<uint64_t>(Tag::kHardLink));
        return Number(earlier->second);
      }
    }
    if (node.modified || !node.attributes.empty()) WriteDetails(node);
    Number(static_cast<uint64_t>(node.is_directory ? Tag::kDirectory
                                 : node.is_file()  ? Tag::kFile
                                                   : Tag::kSymlink));
    const faults::Access access = node.access.value();
    for (const uint32_t number : {access.mode, access.owner, access.group}) Number(number);
    if (node.is_symlink()) return Text(node.link_target);
    Number(node.is_directory ? node.entries.size() : node.content.length());
    for (const auto& [name, child] : node.entries) {
      Text(name);
      WriteNode(image, child);
    }
    for (uint64_t index = 0; index < node.content.block_count(); ++index) {
      const faults::Block& block = node.content.block(index);
      const auto [known, is_new] = blocks_.try_emplace(block.hash(), blocks_.size() + 1);
      Number(is_new ? kNewBlock : known->second);
      if (!is_new) continue;
      const Bytes bytes = block.bytes();
      pending_.insert(pending_.end(), bytes.begin(), bytes.end());
    }
  }

  int file_;
  std::unique_ptr<ZSTD_CCtx, size_t (*)(ZSTD_CCtx*)> context_{ZSTD_createCCtx(), ZSTD_freeCCtx};
  std::vector<uint8_t> pending_;
  uint64_t written_ = 0;
  std::map<Inode, uint64_t> files_;  // of this image, in their order
  std::unordered_map<uint64_t, uint64_t> blocks_ = {{faults::Block().hash(), kZeroBlock}};
};

void Require(bool condition, const char* problem) {
  if (!condition) throw BadCase(std::string("its saved state is damaged: ") + problem);
}

class Reader {
 public:
  Reader(int file, faults::BlockStore& store) : file_(file), store_(store) {}

  std::vector<Image> Read() {
    std::vector<Image> images(Number(kMaxImages));
    for (Image& image : images) {
      files_.clear();
      faults::Traits& root = image.Edit(faults::kRootInode);
      Require(ReadTag(root) == Tag::kDirectory, "it is no directory");
      root.access = ReadAccess();
      ReadEntries(image, faults::kRootInode, 0);
    }
    Require(at_ == plain_.size() && !Refill() && frame_ended_, "it goes on too long");
    return images;
  }

 private:
  // False at the end of the file.
  bool Refill() {
    plain_.resize(kBufferBytes);
    ZSTD_outBuffer out{plain_.data(), plain_.size(), 0};
    while (out.pos == 0) {
      if (in_.pos == in_.size) {
        in_ = {packed_.data(), faults::ReadAt(file_, read_, packed_), 0};
        read_ += in_.size;
      }
      if (in_.size == 0 && frame_ended_) break;
      const size_t left = ZSTD_decompressStream(context_.get(), &out, &in_);
      Require(ZSTD_isError(left) == 0, ZSTD_getErrorName(left));
      frame_ended_ = left == 0;
      if (in_.size == 0) break;
    }
    plain_.resize(out.pos);
    at_ = 0;
    return !plain_.empty();
  }

  void Fill(faults::MutableBytes into) {
    while (!into.empty()) {
      Require(at_ < plain_.size() || Refill(), "it is cut off");
      const size_t count = std::min(into.size(), plain_.size() - at_);
      std::ranges::copy(Bytes(plain_).subspan(at_, count), into.begin());
      at_ += count;
      into = into.subspan(count);
    }
  }

  uint64_t Number(uint64_t most = UINT32_MAX) {
    uint64_t number = 0;
    std::array<uint8_t, 1> byte = {0x80};
    for (int shift = 0; byte[0] >= 0x80; shift += 7) {
      Require(shift < 63, "a number is too long");
      Fill(byte);
      number |= uint64_t{byte[0] & 0x7fU} << shift;
    }
    Require(number <= most, "a number is too large");
    return number;
  }

  std::string Value(size_t most_bytes) {
    std::string value(Number(most_bytes), '\0');
    Fill({reinterpret_cast<uint8_t*>(value.data()), value.size()});
    return value;
  }

  std::string Text(size_t most_bytes) {
    std::string text = Value(most_bytes);
    Require(!text.empty() && text.find('\0') == std::string::npos, "a name is malformed");
    return text;
  }

  // Reads the details before it, if there are any, into `traits`.
  Tag ReadTag(faults::Traits& traits) {
    const auto tag = static_cast<Tag>(Number(static_cast<uint64_t>(Tag::kDetails)));
    if (tag != Tag::kDetails) return tag;
    if (const uint64_t kind_of_time = Number(2)) {
      const uint64_t high = Number();
      const auto time = static_cast<int64_t>(high << 32 | Number());
      traits.modified = {time, Number(), kind_of_time == 2};
    }
    for (uint64_t count = Number(); count > 0; --count) {
      const std::string name = Text(XATTR_NAME_MAX);
      attribute_bytes_ += name.size() + (traits.attributes[name] = Value(XATTR_SIZE_MAX)).size();
      Require(attribute_bytes_ <= kMaxAttributeBytes, "its attributes are too long");
    }
    return static_cast<Tag>(Number(static_cast<uint64_t>(Tag::kSymlink)));
  }

  faults::Access ReadAccess() {
    const auto number = [&](uint64_t most) { return static_cast<uint32_t>(Number(most)); };
    return {number(ALLPERMS), number(UINT32_MAX), number(UINT32_MAX)};
  }

  void ReadEntries(Image& image, Inode directory, int depth) {
    Require(depth < faults::kMaxDepth, "it is too deep");
    for (uint64_t count = Number(); count > 0; --count) {
      ++nodes_;
      Require(nodes_ <= kMaxNodes, "it has too many files");
      const std::string name = Text(NAME_MAX);
      Require(name != "." && name != ".." && name.find('/') == std::string::npos,
              "a name is a path");
      const Inode child = ReadNode(image, depth);
      Require(image.Edit(directory).entries.emplace(name, child).second, "a name stands twice");
    }
  }

  Inode ReadNode(Image& image, int depth) {
    faults::Traits traits;
    const Tag tag = ReadTag(traits);
    if (tag == Tag::kHardLink) {
      Require(!files_.empty(), "a hard link comes before its file");
      return files_[Number(files_.size() - 1)];
    }
    traits.is_directory = tag == Tag::kDirectory;
    traits.access = ReadAccess();
    if (tag == Tag::kSymlink) traits.link_target = Text(PATH_MAX - 1);
    const Inode inode = image.Add(traits);
    if (tag == Tag::kDirectory) ReadEntries(image, inode, depth + 1);
    if (tag == Tag::kFile) ReadContent(image.Edit(files_.emplace_back(inode)).content);
    return inode;
  }

  void ReadContent(faults::FileContent& content) {
    const uint64_t length = Number(faults::kMaxFileBytes);
    block_count_ += length / kBlockBytes + 1;
    Require(block_count_ <= kMaxBlocks, "its files are too long");
    content.Resize(length);
    for (uint64_t index = 0; index < content.block_count(); ++index) {
      uint64_t reference = Number(blocks_.size() - 1);
      if (reference == kNewBlock) {
        faults::BlockBytes bytes;
        Fill(bytes);
        reference = blocks_.size();
        blocks_.push_back(store_.Keep(bytes));
      }
      content.CopyFrom(blocks_[reference], index);
    }
  }

  int file_;
  faults::BlockStore& store_;
  std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx*)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
  std::vector<uint8_t> packed_ = std::vector<uint8_t>(kBufferBytes);
  ZSTD_inBuffer in_{};
  uint64_t read_ = 0;
  bool frame_ended_ = false;
  std::vector<uint8_t> plain_;
  size_t at_ = 0;
  std::vector<Inode> files_;
  std::vector<faults::Block> blocks_ = std::vector<faults::Block>(kNewBlock + 1);
  uint64_t nodes_ = 0;
  uint64_t block_count_ = 0;
  uint64_t attribute_bytes_ = 0;
};

}  // namespace

void WriteArchive(const std::vector<Image>& images, int file) { Writer(file).Write(images); }

std::vector<Image> ReadArchive(int file, faults::BlockStore& store) {
  return Reader(file, store).Read();
}

}  // namespace unplug::fuzz
