// State machines for vacuum, and for COPY's round trips.
#include "engine/copy/copy_writer.h"
#include "engine/sql/definitions.h"
#include "tests/support/simulated_engine.h"
#include "tests/support/state_machine.h"

namespace unplug::engine::table_machine {
namespace {

using testing::Draw;

struct OneTable {
  OneTable(faults::Machine& /*machine*/, Env& env)
      : database(env, {.geometry = {.segment_blocks = 4,
                                    .wal_segment_bytes = 64 * 1024,
                                    .free_space_leaves = 4,
                                    .visibility_bits = 3},
                       .buffers = 16,
                       .copy_batch_rows = 3,
                       .background_work = false}),
        session(database) {
    testing::CreateAndFill(session, "t", 0);
  }

  Database database;
  Session session;
};

namespace vacuum {

using Ids = std::multiset<int64_t>;

Ids Scan(Session& session) {
  Ids ids;
  for (Cursor cursor(session, session.OpenTable("t")); cursor.Next();)
    ids.insert(cursor.row()[0].integer);
  return ids;
}

struct Model {
  Ids rows;
  std::optional<Ids> snapshot;  // of the reader, while it is in a transaction
};

struct System : OneTable {
  System(faults::Machine& machine, Env& env) : OneTable(machine, env), reader(database) {}

  void Check(const Model& model) {
    RC_ASSERT(Scan(session) == model.rows);
    session.Commit();
    if (model.snapshot) RC_ASSERT(Scan(reader) == *model.snapshot);
  }

  uint32_t Blocks() {
    const BlockNumber size = session.OpenTable("t")->relation->main().size();
    session.Commit();
    return Raw(size);
  }

  Session reader;
};

using Machine = testing::StateMachine<Model, System>;

Machine::Step Next() {
  const uint32_t id = Draw(0, 5);
  const uint32_t count = Draw(1, 4);
  const uint32_t bytes = Draw(0, 5000);
  const bool commit = Draw(0, 3) < 3;
  const auto end = [=](Session& session) { commit ? session.Commit() : session.Rollback(); };
  switch (Draw(0, 3)) {
    case 0:
      return {fmt::format("insert {} rows of {} bytes from {} on; commit: {}", count, bytes, id,
                          commit),
              [=](const Model&, System& system) {
                system.session.Insert(system.session.OpenTable("t"),
                                      testing::RowsWithIds(id, count, bytes));
                end(system.session);
              },
              [=](Model& model) {
                for (uint32_t i = 0; commit && i < count; ++i) model.rows.insert(id + i);
              }};
    case 1:
      return {fmt::format("delete from {} on; commit: {}", id / 2, commit),
              [=](const Model&, System& system) {
                testing::DeleteFrom(system.session, "t", id / 2);
                end(system.session);
              },
              [=](Model& model) {
                if (commit) model.rows.erase(model.rows.lower_bound(id / 2), model.rows.end());
              }};
    case 2:
      return {"the reader begins or ends",
              [](const Model&, System& system) { system.reader.Commit(); },
              [](Model& model) {
                model.snapshot = model.snapshot ? std::nullopt : std::optional(model.rows);
              }};
    default:
      return {"vacuum", [](const Model& model, System& system) {
                const uint32_t before = system.Blocks();
                system.session.Vacuum("t");
                // It cuts nothing under a reader, and all of a table that nobody sees a row of.
                if (model.snapshot) RC_ASSERT(system.Blocks() == before);
                if (!model.snapshot) RC_ASSERT((system.Blocks() == 0) == model.rows.empty());
              }};
  }
}

TEST(StateMachine, Vacuum) { Machine::Expect({}, Next); }

}  // namespace vacuum

namespace copy {

using Texts = std::vector<std::optional<std::string>>;
using Model = std::multiset<std::optional<std::string>>;

struct System : OneTable {
  using OneTable::OneTable;

  void Check(const Model& model) {
    Model seen;
    for (Cursor cursor(session, session.OpenTable("t")); cursor.Next();) {
      const Value& body = cursor.row()[2];
      seen.insert(body.is_null() ? std::nullopt : std::optional(std::string(body.text)));
    }
    session.Commit();
    RC_ASSERT(seen == model);
  }

  void Load(const std::string& bytes, const std::string& options) {
    MemoryInput input(bytes, 7);
    session.CopyFrom(session.OpenTable("t"), ParseCopyOptions(options), input);
    session.Commit();
  }
};

using Machine = testing::StateMachine<Model, System>;

// With `spoilt`, a last row has a NULL id.
std::string Encode(const Texts& texts, const std::string& options, bool spoilt) {
  const Schema schema = fuzz::GeneratedSchema();
  MemoryOutput output;
  CopyWriter writer(output, ParseCopyOptions(options), schema);
  for (const std::optional<std::string>& text : texts)
    writer.Write({Value::Integer(INT64_MIN), Value(), text ? Value::Text(*text) : Value()});
  if (spoilt) writer.Write(Row(3));
  writer.Finish();
  return output.text;
}

Machine::Step Next() {
  const auto options =
      *rc::gen::element<std::string>("", "DELIMITER ',', NULL 'nil'", "FORMAT csv",
                                     "FORMAT csv, HEADER, ESCAPE '\\'", "FORMAT binary");
  const auto pieces =
      rc::gen::element<std::string>("nil", "N", ".", ",", "\t", "\n", "\r", "\\", "\"", "é");
  Texts texts(Draw(0, 5));
  for (std::optional<std::string>& text : texts) {
    if (Draw(0, 4) > 0) text = "";
    for (uint32_t count = Draw(0, 4); text && count > 0; --count) *text += *pieces;
  }
  const std::string data = rc::toString(Encode(texts, "", false));
  switch (Draw(0, 2)) {
    case 0:
      return {fmt::format("load {} with ({})", data, options),
              [=](const Model&, System& system) {
                system.Load(Encode(texts, options, false), options);
              },
              [=](Model& model) { model.insert(texts.begin(), texts.end()); }};
    case 1:
      return {fmt::format("fail to load {} with ({})", data, options),
              [=](const Model&, System& system) {
                RC_ASSERT(testing::ErrorOf([&] {
                            system.Load(Encode(texts, options, true), options);
                          }).starts_with("23502"));
                system.session.Rollback();
              }};
    default:
      return {fmt::format("copy out, truncate and load with ({})", options),
              [=](const Model&, System& system) {
                MemoryOutput output;
                system.session.CopyTo(system.session.OpenTable("t"), ParseCopyOptions(options),
                                      output);
                system.session.TruncateTable("t");
                system.Load(output.text, options);
              }};
  }
}

TEST(StateMachine, CopyRoundTrips) { Machine::Expect({}, Next); }

}  // namespace copy
}  // namespace
}  // namespace unplug::engine::table_machine
