// Errors that last for more than one call.
#include "faults/model/injector.h"

#include <gtest/gtest.h>

namespace unplug::faults {
namespace {

TEST(LastingErrors, AFullDiskRefusesAllThatNeedsSpaceThereAndThenHasRoom) {
  Injector injector({{Call::kWrite, InjectedError::kDiskFull, 0, 2}});
  const CallFacts append{.needs_space = true, .length = 4096};
  EXPECT_EQ(injector.Next(Call::kWrite, append), InjectedError::kShort);
  EXPECT_EQ(injector.Next(Call::kWrite, append), InjectedError::kNoSpace);
  EXPECT_EQ(injector.Next(Call::kWrite, {.length = 4096}), std::nullopt);
  EXPECT_EQ(injector.Next(Call::kOpen, {.disk = 2, .needs_space = true}), std::nullopt);
  EXPECT_EQ(injector.Next(Call::kRename, {.needs_space = true}), InjectedError::kNoSpace);
  EXPECT_EQ(injector.Next(Call::kWrite, append), std::nullopt);
}

TEST(LastingErrors, ABadFileFailsAloneUntilTheErrorIsEnded) {
  Injector injector({{Call::kSync, InjectedError::kBadFile, 0, 100}});
  EXPECT_EQ(injector.Next(Call::kSync, {Inode{1}}), InjectedError::kIoError);
  EXPECT_EQ(injector.Next(Call::kSync, {Inode{2}}), std::nullopt);
  EXPECT_EQ(injector.Next(Call::kSync, {Inode{1}}), InjectedError::kIoError);
  injector.EndLastingError();
  EXPECT_EQ(injector.Next(Call::kSync, {Inode{1}}), std::nullopt);
}

TEST(LastingErrors, AReadStopsAtTheBadByteAndFailsThere) {
  Injector injector({{Call::kRead, InjectedError::kBadByte, 0, 100}});
  const auto read = [&](uint64_t offset, uint64_t length) {
    return injector.Next(Call::kRead, {.offset = offset, .length = length});
  };
  EXPECT_EQ(read(0, 10'000), InjectedError::kShort);
  EXPECT_EQ(injector.ShortLength(Call::kRead, {.length = 10'000}), 4096);
  EXPECT_EQ(read(4096, 50), InjectedError::kIoError);
  EXPECT_EQ(read(0, 4096), std::nullopt);
  EXPECT_EQ(read(8192, 50), std::nullopt);
  EXPECT_EQ(read(4090, 20), InjectedError::kShort);
}

TEST(LastingErrors, AReadIsShortWithinABlockOnlyWhereTheProfileAllowsThat) {
  const Injector injector({});
  EXPECT_EQ(injector.ShortLength(Call::kRead, {.length = 100}), 100);
  EXPECT_EQ(injector.ShortLength(Call::kRead, {.length = 100, .stops_anywhere = true}), 50);
}

}  // namespace
}  // namespace unplug::faults
