// A state that would be skipped gets the same result as the state that stands for it.
#include <gtest/gtest.h>

#include "faults/system/real_directory.h"
#include "faults/system/scratch_directory.h"
#include "fuzz/targets/process/equal_states.h"
#include "fuzz/targets/process/sandbox.h"

namespace unplug::fuzz {
namespace {

using faults::Image;
using faults::Inode;
using faults::Look;

constexpr uint64_t kMostFileBytes = 9000;

faults::Traits TraitsWith(uint32_t mode, int64_t seconds) {
  return {.access = faults::Access{mode, geteuid(), getegid()},
          .modified = faults::ModificationTime{seconds * 1'000'000'000}};
}

void Write(Image& image, Inode file, uint64_t offset, const std::string& text) {
  image.Edit(file).content.Write(offset,
                                 {reinterpret_cast<const uint8_t*>(text.data()), text.size()});
}

// Makes one change of the kind that tells two crash states apart.
void Change(Image& image, faults::Random& random) {
  const std::optional<Inode> inner = image.Resolve("d");
  const Inode directory =
      inner && image.Get(*inner).is_directory && random.OneIn(3) ? *inner : faults::kRootInode;
  const std::string name = random.Pick(std::array{"a", "b", "c"});
  std::vector<Inode> files = image.Files();
  std::erase_if(files, [&](Inode file) { return image.Get(file).is_symlink(); });
  const uint64_t choice = random.Below(files.empty() ? 3 : 12);
  if (choice == 0) {
    const Inode file = image.Add(TraitsWith(0755, 1));
    Write(image, file, 0, "#!/bin/sh\nexit 1\n" + std::string(random.Below(kMostFileBytes), 'x'));
    image.Edit(directory).entries[name] = file;
  } else if (choice == 1) {
    image.Edit(directory).entries.erase(name);
  } else if (choice == 2) {
    faults::Traits link = TraitsWith(0777, 1);
    link.link_target = random.Pick(std::array{"a", "d", "d/b", "nowhere"});
    const Inode made = image.Add(link);
    image.Edit(faults::kRootInode).entries["link"] = made;
  } else if (const Inode file = random.Pick(files); choice == 3) {
    image.Edit(directory).entries[name] = file;
  } else if (choice == 4) {
    image.Edit(file).access = faults::Access{random.OneIn(2) ? 0644U : 0755U, geteuid(), getegid()};
  } else if (choice == 5) {
    image.Edit(file).modified = TraitsWith(0, static_cast<int64_t>(random.Below(3))).modified;
  } else if (choice == 6) {
    image.Edit(file).content.Resize(20 + random.Below(kMostFileBytes));
  } else if (choice == 7) {
    Write(image, file, 0, "#!/bin/sh\nexit " + std::to_string(random.Below(3)) + '\n');
  } else {
    Write(image, file, 20 + random.Below(kMostFileBytes), std::string(1 + random.Below(2000), 'y'));
  }
}

Image RandomImage(faults::Random& random) {
  Image image;
  faults::Traits traits = TraitsWith(0755, 1);
  traits.is_directory = true;
  static_cast<faults::Traits&>(image.Edit(faults::kRootInode)) = traits;
  const Inode directory = image.Add(traits);
  image.Edit(faults::kRootInode).entries["d"] = directory;
  for (int count = 0; count < 40; ++count) Change(image, random);
  return image;
}

class Skipping : public ::testing::Test {
 protected:
  struct Outcome {
    uint64_t skipped = 0;
    uint64_t wrong = 0;
  };

  // By the kind of look that is left out, if any.
  using Outcomes = std::map<std::optional<Look::Kind>, Outcome>;

  // Judges like states with the judge of this seed, the skipped ones too.
  void Compare(uint64_t seed, Outcomes& outcomes) {
    constexpr uint64_t kStates = 12;
    faults::Random random(seed);
    const Image usual = RandomImage(random);
    const Job job{.command = {UNPLUG_RANDOM_JUDGE, {"judge", std::to_string(seed)}},
                  .timeout = Seconds(60),
                  .notes_looks = true};
    std::map<std::optional<Look::Kind>, EqualStates> equal;
    std::vector<std::string> outputs;
    for (uint64_t state = 0; state < kStates; ++state) {
      Image image = usual;
      for (uint64_t count = random.Between(1, 3); count > 0; --count) Change(image, random);
      sandbox_.Start(seed % 2 == 0 || !sandbox_.error().empty() ? Layout::kCopyInMemory
                                                                : Layout::kOverlayInMemory,
                     image, job);
      const JobResult result = sandbox_.Finish({});
      ASSERT_TRUE(result.succeeded()) << result.errors;
      ASSERT_EQ(result.gap_in_looks, "");
      outputs.push_back(result.output);
      for (auto& [overlooked, outcome] : outcomes) {
        if (const std::optional<uint64_t> judged = equal[overlooked].Find(0, image).judged) {
          ++outcome.skipped;
          outcome.wrong += outputs.at(*judged) == result.output ? 0 : 1;
        }
        auto looks = result.looks;
        std::erase_if(looks, [&](const Look& look) { return look.kind == overlooked; });
        equal[overlooked].Add(0, image, looks, state);
      }
    }
  }

 private:
  static faults::ExecContext MakeDisk(const std::string& scratch) {
    faults::ResetDirectory(scratch + "/disk");
    return {scratch + "/disk"};
  }

  const faults::ScratchDirectory scratch_;
  const faults::ExecContext exec_context_ = MakeDisk(scratch_.path());
  Sandbox sandbox_{scratch_.path(), exec_context_, Isolation::kMounts};
};

// UNPLUG_RUNS sets the number of judges.
TEST_F(Skipping, ChangesNoResultOfAnyGeneratedJudge) {
  const char* runs = std::getenv("UNPLUG_RUNS");
  const uint64_t judges = runs == nullptr ? 100 : std::stoull(runs);
  Outcomes outcomes;
  const Outcome& outcome = outcomes[std::nullopt];
  for (uint64_t seed = 1; seed <= judges; ++seed) {
    Compare(seed, outcomes);
    ASSERT_EQ(outcome.wrong, 0) << "with the judge of seed " << seed;
  }
  EXPECT_GT(outcome.skipped, 4 * judges);
}

TEST_F(Skipping, WouldIfAnyKindOfLookWereOverlooked) {
  using enum Look::Kind;
  Outcomes unnoticed;
  for (const Look::Kind kind : {kName, kListing, kStatus, kBytes, kAll}) unnoticed[kind];
  for (uint64_t seed = 1; seed <= 1000 && !unnoticed.empty() && !HasFailure(); ++seed) {
    Compare(seed, unnoticed);
    std::erase_if(unnoticed, [&](const auto& entry) { return entry.second.wrong > 0; });
  }
  EXPECT_TRUE(unnoticed.empty()) << static_cast<int>(unnoticed.begin()->first.value());
}

}  // namespace
}  // namespace unplug::fuzz
