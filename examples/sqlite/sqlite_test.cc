#include <unplug/gtest.h>

#include "keeps_commits.h"

namespace sqlite_example {
namespace {

const unplug::Options kOptions = {.operations = 6, .runs = 60, .seed = 1};

TEST(Sqlite, KeepsEachCommitWithALogAndFull) {
  EXPECT_TRUE(unplug::Holds(KeepsCommits({"wal", "full"}, kOptions)));
}

TEST(Sqlite, KeepsEachCommitWithAJournalAndExtra) {
  EXPECT_TRUE(unplug::Holds(KeepsCommits({"delete", "extra"}, kOptions)));
}

TEST(Sqlite, LosesACommitByDefaultAndStaysSound) {
  const unplug::Result result = unplug::Check(KeepsCommits({"delete", "full"}, kOptions));
  EXPECT_NE(result.report.find("the commit is lost"), std::string::npos) << result.report;
  EXPECT_TRUE(unplug::Holds(KeepsCommits({"delete", "full", /*allows_loss=*/true}, kOptions)));
}

TEST(Sqlite, IsDamagedWithoutSyncs) {
  const unplug::Result result =
      unplug::Check(KeepsCommits({"delete", "off", /*allows_loss=*/true}, kOptions));
  EXPECT_EQ(result.status, unplug::Result::Status::kFailed) << result.report;
}

}  // namespace
}  // namespace sqlite_example
