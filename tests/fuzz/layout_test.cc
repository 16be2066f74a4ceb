// Images as real directories, and as archives.
#include <fcntl.h>
#include <gmock/gmock.h>
#include <zstd.h>

#include <algorithm>
#include <filesystem>

#include "faults/system/mirror.h"
#include "faults/system/real_directory.h"
#include "faults/system/scratch_directory.h"
#include "fuzz/case/case_file.h"
#include "fuzz/targets/process/archive.h"
#include "tests/support/property.h"

namespace unplug::testing {
namespace {

using faults::Image;
using faults::Inode;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

faults::Access Mode(uint32_t mode) { return {mode, geteuid(), getegid()}; }

Image EmptyImage() {
  Image image;
  image.Edit(faults::kRootInode).access = Mode(0700);
  return image;
}

void ChangeAtRandom(Image& image, faults::Random& random) {
  const std::optional<Inode> inner = image.Resolve("d");
  const Inode parent =
      inner && image.Get(*inner).is_directory && random.OneIn(2) ? *inner : faults::kRootInode;
  const std::string name = random.Pick(std::array{"a", "b c", "d", "\xff\n"});
  std::vector<Inode> files = image.Files();
  std::erase_if(files, [&](Inode file) { return !image.Get(file).is_file(); });
  const faults::Access access = Mode(random.Pick(std::array{0755U, 0500U, 0U}));
  const uint64_t choice = random.Below(files.empty() ? 4 : 10);
  if (choice < 3) {
    const Inode inode = image.Add(
        {choice == 0, choice == 1 ? "/elsewhere" : "", choice == 1 ? Mode(0777) : access});
    image.Edit(parent).entries[name] = inode;
  } else if (choice == 3) {
    image.Edit(parent).entries.erase(name);
  } else if (choice == 4) {
    image.Edit(parent).entries[name] = random.Pick(files);
  } else if (choice == 5) {
    image.Edit(random.Pick(files)).access = access;
  } else if (choice == 6) {
    image.Edit(random.Pick(files))
        .content.Resize(random.Below(random.OneIn(8) ? 7'000'000 : 100'000));
  } else {
    const std::vector<uint8_t> bytes(random.Below(9000), static_cast<uint8_t>(random.Below(3)));
    image.Edit(random.Pick(files))
        .content.Write(random.Below(random.OneIn(8) ? 7'000'000 : 90'000), bytes);
  }
}

std::vector<Image> RandomImages(uint64_t seed) {
  faults::Random random(seed);
  std::vector<Image> images = {EmptyImage()};
  while (images.size() < 8) {
    Image image = random.Pick(images);
    for (uint64_t count = random.Below(12); count > 0; --count) ChangeAtRandom(image, random);
    images.push_back(std::move(image));
  }
  return images;
}

size_t DistinctFiles(const Image& image) {
  std::set<Inode> files;
  for (const Inode file : image.Files()) {
    if (image.Get(file).is_file()) files.insert(file);
  }
  return files.size();
}

TEST(MirrorProperty, TheDirectoryIsEachImageInTurn) {
  ExpectProperty([](uint64_t seed) {
    const faults::ScratchDirectory root;
    const faults::ScratchDirectory spare;
    faults::BlockStore store(spare.path());
    const faults::Descriptor directory = faults::OpenDirectory(root.path());
    const faults::Descriptor waiting = faults::OpenDirectory(spare.path());
    faults::Mirror mirror(directory.get(), waiting.get());
    for (const Image& image : RandomImages(seed)) {
      mirror.Materialize(image);
      std::map<faults::FileId, Inode> inodes;
      Image read = ReadDirectory(directory.get(), store, inodes);
      // A real file always has a time, and these images have none.
      for (const Inode file : read.Files()) read.Edit(file).modified.reset();
      RC_ASSERT(read.Hash() == image.Hash());
      RC_ASSERT(DistinctFiles(read) == DistinctFiles(image));
      RC_ASSERT(!FirstDifference(directory.get(), image));
    }
  });
}

TEST(Mirror, WritesOnlyTheBlocksThatChangedEvenInARenamedFile) {
  const faults::ScratchDirectory root;
  const faults::ScratchDirectory spare;
  const faults::Descriptor directory = faults::OpenDirectory(root.path());
  const faults::Descriptor waiting = faults::OpenDirectory(spare.path());
  Image image = EmptyImage();
  const Inode file = image.Add({.access = Mode(0600)});
  image.Edit(file).content.Write(0, std::vector<uint8_t>(100'000, 'a'));
  image.Edit(faults::kRootInode).entries = {{"old", file}};
  faults::Mirror mirror(directory.get(), waiting.get());
  mirror.Materialize(image);

  // A mark that a fresh copy would wipe out.
  const faults::Descriptor real(openat(directory.get(), "old", O_RDWR | O_CLOEXEC));
  faults::WriteAt(real.get(), 50'000, std::array<uint8_t, 1>{'!'});
  image.Edit(file).content.Write(0, std::array<uint8_t, 1>{'b'});
  image.Edit(faults::kRootInode).entries = {{"new", file}};
  mirror.Materialize(image);
  EXPECT_EQ(FirstDifference(directory.get(), image),
            "\"new\" has other bytes in the block at 49152");
}

class Archive : public ::testing::Test {
 protected:
  // An archive with these bytes in it.
  auto ReadingOf(const std::string& plain, size_t bytes_cut = 0) {
    return [=, this] {
      std::vector<uint8_t> packed(ZSTD_compressBound(plain.size()));
      packed.resize(ZSTD_compress(packed.data(), packed.size(), plain.data(), plain.size(), 1) -
                    bytes_cut);
      const faults::Descriptor file = faults::NamelessFile(scratch.path());
      faults::WriteAt(file.get(), 0, packed);
      fuzz::ReadArchive(file.get(), store);
    };
  }

  // One image, whose root has one empty file.
  static std::string WithName(const std::string& name) {
    using std::string_literals::operator""s;
    return "\1\0\0\0\0\1"s + static_cast<char>(name.size()) + name + "\1\0\0\0\0"s;
  }

  faults::ScratchDirectory scratch;
  faults::BlockStore store{scratch.path()};
};

TEST_F(Archive, GivesBackEachImage) {
  ExpectProperty([&](uint64_t seed) {
    const std::vector<Image> images = RandomImages(seed);
    const faults::Descriptor file = faults::NamelessFile(scratch.path());
    fuzz::WriteArchive(images, file.get());
    const std::vector<Image> read = fuzz::ReadArchive(file.get(), store);
    RC_ASSERT(std::ranges::equal(images, read, {}, &Image::Hash, &Image::Hash));
    RC_ASSERT(std::ranges::equal(images, read, {}, DistinctFiles, DistinctFiles));
  });
}

TEST_F(Archive, KeepsTimesAndAttributesAndSoDoesADirectory) {
  Image image;
  image.Edit(faults::kRootInode).access = Mode(0700);
  const faults::Traits traits{.access = Mode(0400),
                              .attributes = {{"user.tag", std::string("a\0b", 3)}},
                              .modified = {{-1'500'000'001}}};
  const Inode file = image.Add(traits);
  image.Edit(faults::kRootInode).entries["f"] = file;
  const faults::Descriptor archive = faults::NamelessFile(scratch.path());
  fuzz::WriteArchive({image}, archive.get());
  const std::string path = scratch.path() + "/state";
  const faults::Descriptor directory = faults::ResetDirectory(path);
  faults::WriteDirectory(fuzz::ReadArchive(archive.get(), store).at(0), path);
  struct stat status{};
  const faults::Traits found = faults::ReadTraits(directory.get(), "f", status).value();
  EXPECT_EQ(found.access, traits.access);
  EXPECT_EQ(found.attributes, traits.attributes);
  EXPECT_EQ(found.modified.value().nanoseconds, -1'500'000'001);
}

TEST_F(Archive, RefusesANameThatCouldReachOutside) {
  EXPECT_NO_THROW(ReadingOf(WithName("..."))());
  for (const char* name : {"..", ".", "/etc/passwd", "link/file"})
    EXPECT_THAT(ReadingOf(WithName(name)),
                ThrowsMessage<fuzz::BadCase>(HasSubstr("a name is a path")));
}

TEST_F(Archive, RefusesWhatIsCutOffOrGoesOn) {
  EXPECT_THROW(ReadingOf(WithName("f"), 1)(), fuzz::BadCase);
  EXPECT_THROW(ReadingOf(WithName("f").substr(0, 9))(), fuzz::BadCase);
  EXPECT_THROW(ReadingOf(WithName("f") + "x")(), fuzz::BadCase);
}

TEST(BlockStore, KeepsEqualBlocksOnce) {
  const faults::ScratchDirectory scratch;
  faults::BlockStore store(scratch.path());
  const auto keep = [&](uint8_t byte) {
    return store.Keep(std::vector<uint8_t>(faults::kBlockBytes, byte));
  };
  const faults::Block first = keep(1);
  EXPECT_EQ(keep(2).bytes()[0], 2);
  EXPECT_EQ(keep(1).bytes().data(), first.bytes().data());
}

}  // namespace
}  // namespace unplug::testing
