// The client's operations on tablespaces and databases. One client at a time performs them.
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "fuzz/targets/postgres/client.h"
#include "fuzz/targets/postgres/cluster_image.h"
#include "fuzz/targets/postgres/names.h"
#include "fuzz/targets/postgres/probes.h"

namespace unplug::fuzz::postgres {
namespace {

constexpr const char* kDefaultTablespace = "pg_default";
constexpr size_t kMostTablespacesAtATime = 2;
constexpr size_t kMostDatabasesAtATime = 3;
// Each is a few hundred files to copy.
constexpr ptrdiff_t kMostDatabasesOfALife = 4;

// Keeps the other clients away from the tablespaces and databases. It waits for its turn, so its
// client must hold no lock.
class Claim {
 public:
  Claim(ClientContext& context, const std::function<void(Seconds)>& sleep) : context_(context) {
    while (std::exchange(context.is_cluster_claimed, true)) sleep({});
  }
  Claim(const Claim&) = delete;
  Claim& operator=(const Claim&) = delete;
  ~Claim() { context_.is_cluster_claimed = false; }

 private:
  ClientContext& context_;
};

// A crash leaves the files of unfinished work behind for good, and some statements refuse a
// directory that has any.
void ExecuteUnlessInTheWay(Session& session, const std::string& sql) try {
  session.ExecuteAside(sql);
} catch (const SqlError& error) {
  if (error.message().code != "55000") throw;
}

}  // namespace

void Client::UseTablespace(const Table& table, uint32_t max_bytes) {
  Commit();
  const Claim claim(context_, sleep_);
  const std::vector<std::string> spaces = Existing(IsTablespace);
  const uint64_t choice = random_.Below(8);
  if (spaces.empty() || (choice == 0 && spaces.size() < kMostTablespacesAtATime)) {
    if (context_.memory.tablespaces == kMaxTablespaces) return;
    const std::string name = fmt::format("{}{}", kTablespacePrefix, context_.memory.tablespaces++);
    return session_.ExecuteAsCommit(
        fmt::format("CREATE TABLESPACE {0} LOCATION '{1}{0}'", name, kOwnDirectory),
        {{oracle::Change::Kind::kCreate, name}});
  }
  if (choice >= 6) return DropTablespace(random_.Pick(spaces));
  Open(table);
  session_.Execute(fmt::format("ALTER TABLE {} SET TABLESPACE {}", table.LeafName(random_),
                               choice == 1 ? kDefaultTablespace : random_.Pick(spaces)));
  if (random_.OneIn(2)) Insert(table, 2, 0, max_bytes);
  Commit();
  Count(kTableInTablespace);
}

void Client::DropTablespace(const std::string& name) {
  const std::string query = fmt::format(
      "SELECT datname FROM pg_database d JOIN pg_tablespace t ON t.oid = d.dattablespace WHERE "
      "spcname = '{}'",
      name);
  for (const std::string& database : session_.Ask(query).Column(0)) DropDatabase(database);
  session_.ExecuteAside(
      fmt::format("ALTER TABLE ALL IN TABLESPACE {} SET TABLESPACE {}", name, kDefaultTablespace));
  context_.log.retired.emplace(name, context_.now());
  ExecuteUnlessInTheWay(session_, "DROP TABLESPACE " + name);
}

void Client::UseDatabase(uint32_t rows, uint32_t max_bytes) {
  Commit();
  const Claim claim(context_, sleep_);
  const std::vector<std::string> databases = Existing(IsDatabase);
  if (databases.empty()) return;
  const std::string name = random_.Pick(databases);
  const uint64_t choice = random_.Below(8);
  const bool has_room =
      databases.size() < kMostDatabasesAtATime &&
      std::ranges::count_if(context_.log.ledger.Names(), IsDatabase) < kMostDatabasesOfALife;
  if (has_room && choice < (databases.size() == 1 ? 6 : 2)) return CreateDatabase(name);
  if (choice < 6 || name == kTemplate) {
    // A new table changes the catalogs, and its rows show in its parent.
    Session session(context_, name_, wait_, {context_.server.writer(), name});
    std::string relation = "kept";
    if (!random_.OneIn(3)) {
      relation += std::to_string(context_.memory.databases++);
      session.Execute(fmt::format("CREATE TABLE {} () INHERITS (kept)", relation));
    }
    InsertInto(session, relation, name, rows, {0, max_bytes});
    return session.Commit();
  }
  // A move copies files too.
  const std::vector<std::string> spaces = Existing(IsTablespace);
  if (choice == 6 && !spaces.empty() &&
      (IsNamed(name, kFileCopyPrefix) || !context_.server.has_standby()))
    return ExecuteUnlessInTheWay(
        session_, fmt::format("ALTER DATABASE {} SET TABLESPACE {}", name, random_.Pick(spaces)));
  DropDatabase(name);
}

void Client::CreateDatabase(const std::string& source) {
  constexpr int kFirstWithStrategies = 15;
  const bool has_strategies = context_.server.dirs().installation.major >= kFirstWithStrategies;
  const bool is_logged = has_strategies && !random_.OneIn(3);
  const std::string name = fmt::format("{}{}", is_logged ? kLoggedCopyPrefix : kFileCopyPrefix,
                                       context_.memory.databases++);
  std::string sql = fmt::format("CREATE DATABASE {} TEMPLATE {}", name, source);
  if (has_strategies) sql += is_logged ? " STRATEGY wal_log" : " STRATEGY file_copy";
  const std::vector<std::string> spaces = Existing(IsTablespace);
  sql += " TABLESPACE " +
         (spaces.empty() || random_.OneIn(3) ? kDefaultTablespace : random_.Pick(spaces));
  session_.ExecuteAsCommit(
      sql, {{oracle::Change::Kind::kCreate, name},
            {oracle::Change::Kind::kInsert, name, context_.log.ledger.Latest().at(source)}});
  Count(kDatabaseCreated);
}

void Client::DropDatabase(const std::string& name) {
  context_.log.retired.emplace(name, context_.now());
  session_.ExecuteAside("DROP DATABASE " + name);
}

}  // namespace unplug::fuzz::postgres
