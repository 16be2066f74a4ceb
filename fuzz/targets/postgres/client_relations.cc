// The client's operations on tables, indexes and sequences.
#include <fmt/format.h>

#include "fuzz/targets/postgres/client.h"
#include "fuzz/targets/postgres/knobs.h"
#include "fuzz/targets/postgres/names.h"
#include "fuzz/targets/postgres/probes.h"

namespace unplug::fuzz::postgres {
namespace {

using oracle::Persistence;

// Two ways to index a table with each of kIndexMethodNames.
constexpr std::array<std::array<const char*, 2>, kIndexMethodNames.size()> kIndexDefinitions = {{
    {"((ARRAY[n, (id % 7)::int])) WITH (gin_pending_list_limit = 64)",
     "((ARRAY[left(body, 200), n::text])) WITH (fastupdate = off)"},
    {"(point(id, n))", "(int8range(id, id + 10)) WITH (fillfactor = 10)"},
    {"(left(body, 200))", "(point(id, n)) WITH (fillfactor = 10)"},
    {"(n) WITH (pages_per_range = 1)", "(id, n) WITH (pages_per_range = 4)"},
    {"(n) WITH (fillfactor = 10)", "(body)"},
    {"(n)", "(n, body) WITH (length = 2048)"},
}};

struct IndexKind {
  std::string suffix;  // of its name
  std::string definition;
};

// Returns the places in kIndexMethodNames of the methods that the run uses.
std::vector<size_t> IndexMethods(const ClientContext& context) {
  std::vector<size_t> methods;
  for (size_t method = 0; method < kIndexMethodNames.size(); ++method) {
    if ((context.knobs.at(kIndexMethods) >> method & 1) != 0 &&
        (kIndexMethodNames.at(method) != "bloom" || context.has_bloom))
      methods.push_back(method);
  }
  return methods;
}

IndexKind DrawIndex(size_t method, faults::Random& random) {
  const size_t way = random.Below(2);
  return {fmt::format("{}{}", kIndexMethodNames.at(method), way),
          fmt::format("USING {} {}", kIndexMethodNames.at(method),
                      kIndexDefinitions.at(method).at(way))};
}

std::string CreateIndex(const std::string& relation, const IndexKind& index, const char* how) {
  return fmt::format("CREATE INDEX{0} IF NOT EXISTS {1}_{2} ON {1} {3}", how, relation,
                     index.suffix, index.definition);
}

}  // namespace

void Client::Open(const Table& table) {
  if (session_.Has(table.name())) return;
  session_.Define(table.name());
  for (const std::string& statement : table.Definition()) session_.Execute(statement);
  if (context_.knobs.at(kFirstIndexes) != 0) {
    for (const size_t method : IndexMethods(context_))
      session_.Execute(CreateIndex(table.name(), DrawIndex(method, random_), ""));
  }
  session_.Record({oracle::Change::Kind::kCreate,
                   table.name(),
                   {},
                   table.Has(kUnlogged) ? Persistence::kUnlogged : Persistence::kLogged});
}

void Client::Remove(const Table& table, bool truncate) {
  if (!session_.Has(table.name())) return;
  CloseCursor();
  if (!truncate) session_.Define(table.name());
  session_.Execute(
      fmt::format("{} TABLE {}{}", truncate ? "TRUNCATE" : "DROP", table.name(),
                  truncate && table.Has(kSerial) && random_.OneIn(2) ? " RESTART IDENTITY" : ""));
  const Persistence persistence = session_.PersistenceOf(table.name());
  session_.Record({oracle::Change::Kind::kDrop, table.name()});
  if (truncate) session_.Record({oracle::Change::Kind::kCreate, table.name(), {}, persistence});
}

void Client::Index(const Table& table) {
  Open(table);
  CloseCursor();
  const char* column = random_.Pick(std::array{"id", "n"});
  const uint64_t choice = random_.Below(5);
  IndexKind index{fmt::format("by_{}", column), fmt::format("({})", column)};
  const std::vector<size_t> methods = IndexMethods(context_);
  if (!methods.empty() && !random_.OneIn(4)) index = DrawIndex(random_.Pick(methods), random_);

  const bool is_concurrent = context_.knobs.at(kConcurrentIndexes) != 0 && !random_.OneIn(4);
  // Not all versions can do these to a partitioned table.
  const std::string relation =
      is_concurrent || choice == 1 ? table.LeafName(random_) : table.name();
  const char* how = is_concurrent ? " CONCURRENTLY" : "";
  const std::string sql =
      choice == 0   ? fmt::format("DROP INDEX{} IF EXISTS {}_{}", how, relation, index.suffix)
      : choice == 1 ? fmt::format("REINDEX TABLE{} {}", how, relation)
                    : CreateIndex(relation, index, how);
  if (is_concurrent) Commit();
  session_.Define(table.name());
  if (!is_concurrent) {
    session_.Execute(sql);
  } else if (session_.Has(table.name())) {
    session_.ExecuteAside(sql);
    Count(kIndexBuiltConcurrently);
  }
}

// The sequence stands by itself, and only takes its name from the table.
void Client::UseSequence(const Table& table) {
  constexpr int kFirstWithUnlogged = 15;
  const bool has_unlogged = context_.server.dirs().installation.major >= kFirstWithUnlogged;
  const std::string name = table.name() + "_sequence";
  session_.Define(table.name());
  session_.Execute(fmt::format("CREATE {}SEQUENCE IF NOT EXISTS {}",
                               has_unlogged && random_.OneIn(2) ? "UNLOGGED " : "", name));
  const uint64_t choice = random_.Below(8);
  if (choice == 0) {
    session_.Execute("DROP SEQUENCE " + name);
  } else if (choice == 1 && has_unlogged) {
    session_.Execute(
        fmt::format("ALTER SEQUENCE {} SET {}", name, random_.OneIn(2) ? "LOGGED" : "UNLOGGED"));
  } else if (choice <= 3 && session_.Has(table.name()) && table.Has(kSerial)) {
    session_.Execute(fmt::format("ALTER SEQUENCE IF EXISTS {}_serial_no_seq CACHE {}", table.name(),
                                 random_.Between(1, 50)));
  } else {
    session_.Execute(fmt::format("SELECT max(nextval('{}')) FROM generate_series(1, {})", name,
                                 random_.Between(1, 40)));
  }
}

void Client::Rewrite(const Table& table) {
  const std::string& name = table.name();
  Commit();
  if (!session_.Has(name)) return;
  in_block_ = random_.OneIn(3);
  const uint64_t choice = random_.Below(4);
  if (choice == 0) {
    const std::string leaf = table.LeafName(random_);
    session_.Define(name);
    session_.Execute(fmt::format("CREATE INDEX IF NOT EXISTS {0}_order ON {0} (n)", leaf));
    session_.Execute(fmt::format("CLUSTER {0} USING {0}_order", leaf));
    return;
  }
  // To an older snapshot the others look like a TRUNCATE and an INSERT of all rows. With the lock
  // before the snapshot, those are the rows of a scan.
  session_.Begin();
  session_.ExecuteAside("LOCK TABLE " + name);
  oracle::Change rows{oracle::Change::Kind::kInsert, name, Scan(table).Hashes()};
  Persistence persistence = session_.PersistenceOf(name);
  if (choice == 1 || table.Has(kPartitioned)) {
    session_.Execute(fmt::format("ALTER TABLE {} ALTER n TYPE int USING n + 0", name));
  } else {
    persistence =
        persistence == Persistence::kLogged ? Persistence::kUnlogged : Persistence::kLogged;
    session_.Execute(fmt::format("ALTER TABLE {} SET {}", name,
                                 persistence == Persistence::kLogged ? "LOGGED" : "UNLOGGED"));
  }
  session_.Record({oracle::Change::Kind::kDrop, name});
  session_.Record({oracle::Change::Kind::kCreate, name, {}, persistence});
  session_.Record(std::move(rows));
}

void Client::Vacuum(const Table& table) {
  Commit();
  if (!session_.Has(table.name())) return;
  const char* options =
      random_.Pick(std::array{"", "", "", "", "", " (DISABLE_PAGE_SKIPPING)", " (TRUNCATE off)",
                              " (FREEZE)", " (FREEZE)", " (ANALYZE)", " (FULL)"});
  // A truncation would wait five seconds for the locks of a prepared transaction.
  if (!Existing(IsPrepared).empty())
    return session_.ExecuteAside("VACUUM (TRUNCATE off) " + table.name());
  // Now and then the catalogs too.
  session_.ExecuteAside(random_.OneIn(24) ? "VACUUM"
                                          : fmt::format("VACUUM{} {}", options, table.name()));
}

}  // namespace unplug::fuzz::postgres
