// A crash property for LevelDB, with three writers beside its background compaction.
#include <leveldb/db.h>
#include <unplug/gtest.h>
#include <unplug/leveldb.h>

#include <algorithm>
#include <memory>

namespace {

struct Put {
  int key = 0;
  int kibibytes = 0;
  uint32_t stamp = 0;

  std::string value() const { return std::to_string(stamp) + std::string(kibibytes * 1024, ' '); }
  friend std::ostream& operator<<(std::ostream& out, const Put& put) {
    return out << put.key << " = " << put.stamp << " and " << put.kibibytes << " KiB";
  }
};

using Database = std::unique_ptr<leveldb::DB>;

void Require(const leveldb::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.ToString());
}

Database Recover(const unplug::History<Put>& history) {
  leveldb::Options options;
  options.env = unplug::LevelDbEnv();
  options.create_if_missing = true;
  // The least that it takes, so that a few puts start a compaction.
  options.write_buffer_size = size_t{64} * 1024;
  leveldb::DB* opened = nullptr;
  Require(leveldb::DB::Open(options, "db", &opened));
  Database database(opened);

  for (const unplug::Attempt<Put>& promised : history) {
    if (!promised.promised()) continue;
    std::string value;
    const leveldb::Status status =
        database->Get({}, std::to_string(promised.operation.key), &value);
    if (!status.IsNotFound()) Require(status);
    // Only a put that had ended before this one began cannot have overwritten it.
    const auto explains = [&](const unplug::Attempt<Put>& put) {
      return put.operation.key == promised.operation.key && !put.Precedes(promised) &&
             put.operation.value() == value;
    };
    UNPLUG_CHECK(std::ranges::any_of(history, explains), "the put is lost: ", promised.operation);
  }
  return database;
}

unplug::Property KeepsPuts(bool sync, const char* filesystem) {
  const auto put = [sync](Database& database, const Put& operation) {
    leveldb::WriteOptions options;
    options.sync = sync;
    Require(database->Put(options, std::to_string(operation.key), operation.value()));
    unplug::Promise();
  };
  const auto puts = rc::gen::construct<Put>(rc::gen::inRange(0, 8), rc::gen::inRange(0, 48),
                                            rc::gen::resize(100, rc::gen::arbitrary<uint32_t>()));
  return {puts, put, Recover, {.clients = 3, .filesystem = filesystem, .runs = 60, .seed = 1}};
}

TEST(LevelDb, KeepsSynchronousPutsOnExt4) { EXPECT_TRUE(unplug::Holds(KeepsPuts(true, "ext4"))); }

TEST(LevelDb, LosesOtherPuts) {
  const unplug::Result result = unplug::Check(KeepsPuts(false, "ext4"));
  EXPECT_NE(result.report.find("the put is lost"), std::string::npos) << result.report;
}

TEST(LevelDb, FailsWhereNamesPersistOutOfOrder) {
  const unplug::Result result = unplug::Check(KeepsPuts(true, "posix"));
  EXPECT_EQ(result.status, unplug::Result::Status::kFailed) << result.report;
}

}  // namespace
