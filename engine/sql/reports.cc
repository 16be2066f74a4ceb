#include "engine/sql/reports.h"

#include <algorithm>

namespace unplug::engine {
namespace {

Value Count(uint64_t count) { return Value::Integer(static_cast<int64_t>(count)); }

Report IoReport(const Statistics& statistics) {
  Report report{{{"context", ColumnType::kText}}};
  for (const std::string_view name : kIoCountNames)
    report.schema.push_back({std::string(name), ColumnType::kBigint});
  for (size_t context = 0; context < kIoContextNames.size(); ++context) {
    Row& row = report.rows.emplace_back(Row{Value::Text(kIoContextNames.at(context))});
    for (size_t count = 0; count < kIoCountNames.size(); ++count) {
      row.push_back(
          Count(statistics.Get(static_cast<IoContext>(context), static_cast<IoCount>(count))));
    }
  }
  return report;
}

Report WaitReport(const Statistics& statistics) {
  Report report{{{"event", ColumnType::kText},
                 {"waiting", ColumnType::kBigint},
                 {"waits", ColumnType::kBigint},
                 {"samples", ColumnType::kBigint}}};
  for (size_t event = 0; event < kWaitEventNames.size(); ++event) {
    const Statistics::Waits& waits = statistics.Get(static_cast<WaitEvent>(event));
    report.rows.push_back({Value::Text(kWaitEventNames.at(event)), Count(waits.waiting),
                           Count(waits.begun), Count(waits.samples)});
  }
  return report;
}

Report ActivityReport(Database& database) {
  Report report{{{"name", ColumnType::kText}, {"value", ColumnType::kBigint}}};
  for (size_t activity = 0; activity < kActivityNames.size(); ++activity) {
    report.rows.push_back(
        {Value::Text(kActivityNames.at(activity)),
         Count(database.env().statistics().Get(static_cast<Activity>(activity)))});
  }
  report.rows.push_back({Value::Text("pins"), Count(database.CountPins())});
  report.rows.push_back({Value::Text("table_locks"), Count(database.CountLocks())});
  return report;
}

Report RelationReport(Session& session) {
  Report report{{{"name", ColumnType::kText},
                 {"kind", ColumnType::kText},
                 {"persistence", ColumnType::kText},
                 {"owner", ColumnType::kText},
                 {"pages", ColumnType::kBigint}},
                {},
                session.PeekTables()};
  const auto add = [&](const std::string& name, const char* kind, const std::string& owner,
                       Relation& relation) {
    const char* persistence =
        std::array{"logged", "unlogged", "temporary"}.at(Raw(relation.persistence()));
    report.rows.push_back({Value::Text(name), Value::Text(kind), Value::Text(persistence),
                           owner.empty() ? Value() : Value::Text(owner),
                           Count(Raw(relation.main().size()))});
  };
  for (const TablePtr& table : report.tables) {
    add(table->name,
        table->is_partitioned() ? "partitioned table"
        : table->partition_key  ? "partition"
                                : "table",
        table->parent, *table->relation);
    for (const Index& index : table->indexes) {
      add(index.name, std::array{"index", "unique index", "primary key"}.at(Raw(index.kind)),
          table->name, *index.relation);
    }
  }
  return report;
}

}  // namespace

std::optional<Report> MakeReport(Session& session, const std::string& name) {
  // A user's own table keeps its name.
  if (!name.starts_with("unplug_") || std::ranges::count(session.TableNames(), name) > 0)
    return std::nullopt;
  if (name == "unplug_stat_io") return IoReport(session.database().env().statistics());
  if (name == "unplug_stat_waits") return WaitReport(session.database().env().statistics());
  if (name == "unplug_stat_activity") return ActivityReport(session.database());
  if (name == "unplug_relations") return RelationReport(session);
  return std::nullopt;
}

}  // namespace unplug::engine
