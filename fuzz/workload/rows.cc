#include "fuzz/workload/rows.h"

#include "fuzz/workload/copy_data.h"
#include "fuzz/workload/tables.h"

namespace unplug::fuzz {
namespace {

std::string MakeAwkwardText() {
  constexpr std::array<std::string_view, 14> kAwkward = {
      "\t", "\n", "\r\n", "\\", "\\N", "\\.", "\"", ",", ";", "'", " ", "é", "€", "🔌"};
  std::string text;
  faults::Random random(0);
  while (text.size() < 2 * format::kPageBytes) {
    text += static_cast<char>('A' + random.Below(26));
    if (random.OneIn(24)) text += random.Pick(kAwkward);
  }
  return text;
}

std::string_view LongestText() {
  static const std::string kText(kMaxBodyBytes, 'x');
  return kText;
}

void MoveToEdge(engine::Row& row, uint32_t min_bytes, uint32_t max_bytes, faults::Random& random) {
  // What a line of COPY data can be taken for, and the first and last character of each length.
  constexpr std::array<std::string_view, 16> kTexts = {
      "",           " ",         "\\.",    "\\N",    "nil?",   "\"",           "\\",
      "\uFEFFmark", "\x01\x7f",  "\u0080", "\u07FF", "\u0800", "\uD7FF\uE000", "\uFFFF",
      "\U00010000", "\U0010FFFF"};
  if (random.OneIn(3)) {
    row[kNumberColumn] = engine::Value::Integer(random.Pick(kPartitionBounds) +
                                                static_cast<int64_t>(random.Below(3)) - 1);
  } else if (max_bytes > format::kPageBytes / 2 && random.OneIn(2)) {
    row[kBodyColumn] = engine::Value::Text(LongestText());
  } else if (min_bytes == 0) {
    row[kBodyColumn] = engine::Value::Text(random.Pick(kTexts));
  }
}

}  // namespace

using engine::Value;

oracle::RowHash HashOf(const engine::Row& row) {
  oracle::RowHasher hasher;
  for (const Value& value : row) {
    switch (value.kind) {
      case Value::Kind::kNull:
        hasher.AddNull();
        break;
      case Value::Kind::kInteger:
        hasher.AddInteger(value.integer);
        break;
      case Value::Kind::kText:
        hasher.AddText(value.text);
        break;
    }
  }
  return hasher.hash();
}

oracle::Contents ScanAll(engine::Session& session, const std::function<void()>& after_each_row) {
  const bool on_standby = session.database().standby() != nullptr;
  oracle::Contents contents;
  session.EnsureSnapshot();
  for (const std::string& name : session.TableNames()) {
    oracle::Rows& rows = contents[name];
    const engine::TablePtr table = session.OpenTable(name);
    if (table->is_partitioned() ||
        (on_standby && table->persistence == format::Persistence::kUnlogged))
      continue;
    // A standby's readers take the way through an index, where one has every row.
    engine::ColumnRanges ranges;
    if (on_standby && table->schema[kIdColumn].not_null) ranges[kIdColumn] = {};
    for (engine::Cursor cursor(session, table, ranges); cursor.Next();) {
      rows.push_back(HashOf(cursor.row()));
      if (after_each_row) after_each_row();
    }
  }
  session.Commit();
  return contents;
}

engine::Row RowAfterRecovery() {
  return {Value::Integer(0), Value::Integer(0), Value::Text("after recovery")};
}

engine::Row WideRowAfterRecovery() {
  return {Value::Integer(INT64_MIN), Value::Integer(0),
          Value::Text(LongestText().substr(format::kFreeSpaceStep))};
}

oracle::Contents DoNewWork(engine::Session& session, oracle::Contents contents,
                           const engine::Row& row) {
  engine::RowBatch batch;
  batch.Add(GeneratedSchema(), row);
  if (contents.size() == contents.count(UserFile::kTable))
    session.CreateTable(contents.try_emplace("new").first->first, GeneratedSchema());
  for (auto& [name, rows] : contents) {
    const engine::TablePtr table = session.OpenTable(name);
    const bool key_is_too_long =
        row[kBodyColumn].text.size() > format::kMaxKeyBytes &&
        std::ranges::any_of(table->indexes, [](const engine::Index& index) {
          return index.columns[0] == kBodyColumn;
        });
    if (name == UserFile::kTable || key_is_too_long ||
        (table->partition_key && !table->Takes(engine::KeyOf(row[kNumberColumn]))))
      continue;
    session.Insert(table, batch);
    rows.push_back(HashOf(row));
  }
  session.Commit();
  return contents;
}

engine::Schema GeneratedSchema() {
  return {{"id", format::ColumnType::kBigint, true},
          {"n", format::ColumnType::kInt, false, "7"},
          {"body", format::ColumnType::kText}};
}

engine::Row RowMaker::Make(faults::Random& random, uint32_t min_bytes, uint32_t max_bytes,
                           bool needs_number) {
  constexpr std::array<int64_t, 4> kEdges = {0, -1, INT32_MIN, INT32_MAX};
  static const std::string kText = MakeAwkwardText();
  engine::Row row(3);
  row[0] = Value::Integer(++last_id_);
  if (needs_number || !random.OneIn(8))
    row[1] = Value::Integer(random.OneIn(8) ? random.Pick(kEdges)
                                            : static_cast<int32_t>(random.Next()) / 4096);
  if (min_bytes > 0 || !random.OneIn(16)) {
    const auto character_start = [&](size_t at) {
      while ((kText[at] & 0xc0) == 0x80) --at;
      return at;
    };
    const size_t start = character_start(random.Below(format::kPageBytes));
    const size_t end = character_start(start + random.Between(min_bytes, max_bytes));
    row[2] = Value::Text(std::string_view(kText).substr(start, end - start));
  }
  if (edge_odds_ > 0 && random.OneIn(edge_odds_)) MoveToEdge(row, min_bytes, max_bytes, random);
  return row;
}

oracle::RowHash RowMaker::Send(const engine::Row& row) {
  const oracle::RowHash hash = HashOf(row);
  Send(hash, row[0].integer);
  if (row.size() > kNumberColumn) keys_[hash] = {row[kIdColumn], row[kNumberColumn]};
  return hash;
}

}  // namespace unplug::fuzz
