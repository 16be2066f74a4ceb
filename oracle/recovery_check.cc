#include "oracle/recovery_check.h"

#include <algorithm>
#include <functional>
#include "engine/format/big_endian.h"
#include "oracle/index_check.h"

namespace unplug::oracle {
namespace {

struct Field {
  std::optional<int64_t> integer;
  std::optional<std::string_view> text;
};

using Place = IndexedRows::key_type;
// Gets each line pointer that is in use. One that is pruned has no fields.
using RowVisitor = std::function<void(const Place&, const std::vector<Field>*, bool live)>;

std::string KeyOf(const Field& field) {
  if (field.text) return '\0' + std::string(*field.text) + '\0';
  std::string key(1, field.integer ? '\0' : '\1');
  if (field.integer)
    AppendBigEndian(
        key, static_cast<int64_t>(static_cast<uint64_t>(*field.integer) + (uint64_t{1} << 63)),
        sizeof(int64_t));
  return key;
}

IndexedRow AsIndexed(const IndexFiles& index, const std::vector<Field>* fields, bool live) {
  if (fields == nullptr) return {};
  IndexedRow row{"", live, index.unique};
  for (const size_t column : index.columns) {
    const Field& field = (*fields)[column];
    *row.key += KeyOf(field);
    if (!field.integer && !field.text) row.must_be_unique = false;
  }
  return row;
}

bool SplitRow(const std::vector<ColumnType>& columns, Bytes row, std::vector<Field>& fields) {
  fields.assign(columns.size(), {});
  size_t at = (columns.size() + 7) / 8;
  const auto take = [&](size_t bytes) { return (at += bytes) <= row.size(); };
  for (size_t i = 0; i < columns.size() && at <= row.size(); ++i) {
    const size_t start = at;
    if ((row[i / 8] & 1U << i % 8) != 0) continue;
    if (columns[i] == ColumnType::kInt && take(sizeof(int32_t)))
      fields[i].integer = Load<int32_t>(row, start);
    if (columns[i] == ColumnType::kBigint && take(sizeof(int64_t)))
      fields[i].integer = Load<int64_t>(row, start);
    if (columns[i] == ColumnType::kText && take(sizeof(uint16_t)) &&
        take(Load<uint16_t>(row, start))) {
      fields[i].text = AsText(row.first(at).subspan(start + sizeof(uint16_t)));
    }
  }
  return at == row.size();
}

RowHash HashOf(const std::vector<Field>& fields) {
  RowHasher hasher;
  for (const Field& field : fields) {
    if (field.integer) hasher.AddInteger(*field.integer);
    if (field.text) hasher.AddText(*field.text);
    if (!field.integer && !field.text) hasher.AddNull();
  }
  return hasher.hash();
}

Control RequireControl(const faults::Image& image) {
  const std::optional<Control> control = ReadControl(image.FindFile(kControlFile));
  if (!control) throw Violation("bad-page", "the control file is missing or damaged");
  return *control;
}

class Checker {
 public:
  // A crash before the control file existed leaves nothing to replay.
  Checker(const faults::Image& crashed, const faults::Image& recovered)
      : control_(RequireControl(recovered)),
        engine_(recovered, control_),
        replay_(crashed,
                crashed.FindFile(kControlFile) != nullptr ? RequireControl(crashed) : control_) {}

  Recovered Run() {
    if (control_.redo != replay_.wal_end()) {
      throw Violation("redo-mismatch", "the engine's WAL ends at {:#x}, and the replay's at {:#x}",
                      Raw(control_.redo), Raw(replay_.wal_end()));
    }
    const TableFiles catalog{{kCatalogNumber, control_.catalog_salt},
                             {kCatalogTypes.begin(), kCatalogTypes.end()}};
    CheckTable(catalog, [&](const Place&, const std::vector<Field>* fields, bool live) {
      if (live) AddCatalogRow(*fields);
    });
    for (const auto& [name, table] : result_.tables) {
      Rows& rows = result_.contents[name];
      if (table.unlogged) {
        CheckInitFork(table.relation);
        for (const IndexFiles& index : table.indexes) CheckInitFork(index.relation);
      } else {
        CheckRows(name, table, rows);
      }
    }
    result_.torn_pages_repaired = replay_.torn_pages_repaired();
    return std::move(result_);
  }

 private:
  void AddCatalogRow(const std::vector<Field>& fields) {
    const auto number = [&](CatalogField field) {
      return static_cast<uint32_t>(fields[field].integer.value_or(0));
    };
    const auto text = [&](CatalogField field) {
      return std::string(fields[field].text.value_or(""));
    };
    TableFiles& table = result_.tables[text(kCatalogTable)];
    const RelationId relation{number(kCatalogRelationNumber), number(kCatalogRelationSalt)};
    table.columns.resize(std::min<uint32_t>(number(kCatalogColumnCount), UINT16_MAX));
    const auto in_table = [&](size_t position) {
      if (position >= table.columns.size())
        throw Violation("bad-page", "a catalog row has no place in its table");
      return position;
    };
    const auto property = static_cast<CatalogProperty>(number(kCatalogType));
    if (property < CatalogProperty::kUnlogged) {
      table.relation = relation;
      table.columns[in_table(number(kCatalogPosition))] =
          static_cast<ColumnType>(number(kCatalogType));
    } else if (property >= CatalogProperty::kIndex) {
      IndexFiles& index = table.indexes.emplace_back(
          IndexFiles{text(kCatalogColumn), relation, property != CatalogProperty::kIndex});
      const std::string columns = text(kCatalogDefault);
      for (size_t at = 0; at + 1 < columns.size(); at += sizeof(uint16_t))
        index.columns.push_back(in_table(Load<uint16_t>(AsBytes(columns), at)));
    }
    if (property == CatalogProperty::kUnlogged) table.unlogged = true;
    if (property == CatalogProperty::kPartitionKey)
      table.partition_key = in_table(number(kCatalogPosition));
    if (property == CatalogProperty::kLowerBound) table.lower_bound = text(kCatalogDefault);
    if (property == CatalogProperty::kUpperBound) table.upper_bound = text(kCatalogDefault);
  }

  void CheckInitFork(RelationId relation) {
    const PageId id{relation, Fork::kInit, BlockNumber{0}};
    if (CheckPage(id, buffer_).is_new()) throw Violation("bad-page", "{} is missing", Describe(id));
  }

  void CheckRows(const std::string& name, const TableFiles& table, Rows& rows) {
    std::vector<IndexedRows> indexed(table.indexes.size());
    CheckTable(table, [&](const Place& place, const std::vector<Field>* fields, bool live) {
      for (size_t i = 0; i < indexed.size(); ++i)
        indexed[i][place] = AsIndexed(table.indexes[i], fields, live);
      if (!live) return;
      rows.push_back(HashOf(*fields));
      if (!table.partition_key) return;
      // A partitioned table has no bounds, and so takes no row itself.
      const std::string key = KeyOf((*fields)[*table.partition_key]);
      if (key < table.lower_bound || key >= table.upper_bound)
        throw Violation("phantom-row", "{} holds a row that lies outside its bounds", name);
    });
    for (size_t i = 0; i < indexed.size(); ++i) {
      const RelationId relation = table.indexes[i].relation;
      std::vector<PageModel> pages;
      for (BlockNumber block{0}, end = SizeOf(relation, Fork::kMain); block < end; ++block) {
        pages.push_back(CheckPage({relation, Fork::kMain, block}, buffer_));
      }
      CheckIndex(fmt::format("index \"{}\" of {}", table.indexes[i].name, name), pages, indexed[i]);
    }
  }

  // The engine's page, once it is known to equal the replay's. It refers to `buffer`.
  PageModel CheckPage(const PageId& id, PageBuffer& buffer) {
    engine_.Read(id, buffer);
    PageModel page = PageModel::FromDisk(id, buffer);
    if (page.lsn > replay_.wal_end())
      throw Violation("bad-page", "{} is newer than the WAL", Describe(id));
    PageModel::Difference difference;
    if (const PageModel* replayed = replay_.Find(id)) {
      difference = page.DifferenceFrom(*replayed);
    } else if (replay_.files().Read(id, untouched_); untouched_ != buffer) {
      difference = page.DifferenceFrom(PageModel::FromDisk(id, untouched_));
    }
    if (difference) {
      throw Violation("redo-mismatch", "the engine and the replay differ on {}", Describe(id))
          .Comparing(difference->second, difference->first);
    }
    ++result_.pages;
    return page;
  }

  BlockNumber SizeOf(RelationId relation, Fork fork) const {
    return std::max(engine_.Size(relation.number, fork), replay_.Size(relation, fork));
  }

  std::set<BlockNumber> CheckVisibilityPages(RelationId relation) {
    std::set<BlockNumber> set_bits;
    for (BlockNumber block{0}, end = SizeOf(relation, Fork::kVisibility); block < end; ++block) {
      const PageModel page = CheckPage({relation, Fork::kVisibility, block}, buffer_);
      for (uint32_t bit = 0; bit < page.bits.size() * 8; ++bit) {
        if (page.Bit(bit))
          set_bits.insert(BlockNumber{Raw(block) * control_.geometry.visibility_bits + bit});
      }
    }
    return set_bits;
  }

  bool IsCommitted(TxnId txn) {
    if (txn != last_txn_.first) last_txn_ = {txn, replay_.IsCommitted(txn)};
    return last_txn_.second;
  }

  bool IsLive(const PageId& id, const TupleHeader& header) {
    const bool inserted = IsCommitted(header.xmin);
    const bool deleted = header.xmax != kNoTxn && IsCommitted(header.xmax);
    const int false_hints =
        (inserted ? kXminAborted : kXminCommitted) | (deleted ? kXmaxAborted : kXmaxCommitted);
    if ((header.flags & false_hints) != 0)
      throw Violation("bad-page", "a hint on {} contradicts the commit log", Describe(id));
    return inserted && !deleted;
  }

  void CheckTable(const TableFiles& table, const RowVisitor& visit) {
    std::set<BlockNumber> set_bits = CheckVisibilityPages(table.relation);
    std::vector<Field> fields;
    for (BlockNumber block{0}, end = SizeOf(table.relation, Fork::kMain); block < end; ++block) {
      const PageId id{table.relation, Fork::kMain, block};
      const PageModel page = CheckPage(id, buffer_);
      if ((set_bits.erase(block) > 0) != page.all_visible) {
        throw Violation("visibility-map",
                        "the map and the page disagree on whether {} is all-visible", Describe(id));
      }
      if (page.index) throw Violation("bad-page", "{} is an index page in a table", Describe(id));
      for (size_t slot = 0; slot < page.items.size(); ++slot) {
        const PageModel::Item& item = page.items[slot];
        if (item.state == PageModel::Item::State::kDead) visit({block, slot}, nullptr, false);
        if (item.state != PageModel::Item::State::kTuple) continue;
        const bool live = IsLive(id, item.header);
        if (!live && page.all_visible)
          throw Violation("visibility-map", "{} is marked all-visible, and holds a dead tuple",
                          Describe(id));
        if (!SplitRow(table.columns, item.row, fields))
          throw Violation("bad-page", "a row on {} does not fit its columns", Describe(id));
        visit({block, slot}, &fields, live);
      }
    }
    if (!set_bits.empty()) {
      throw Violation("visibility-map", "a bit is set for {}, which does not exist",
                      Describe({table.relation, Fork::kMain, *set_bits.begin()}));
    }
  }

  const Control control_;
  const DataFiles engine_;
  const Replay replay_;
  PageBuffer buffer_{};
  PageBuffer untouched_{};
  std::pair<TxnId, bool> last_txn_{kNoTxn, false};
  Recovered result_;
};

void CheckFreeSpaceMap(const DataFiles& files, RelationId relation) {
  const uint32_t leaves = files.geometry().free_space_leaves;
  const uint64_t covered = std::min<uint64_t>(Raw(files.Size(relation.number, Fork::kMain)),
                                              uint64_t{leaves} * leaves * leaves);
  PageBuffer buffer;
  for (uint32_t block = 0; block < covered; ++block) {
    const PageId id{relation, Fork::kMain, BlockNumber{block}};
    files.Read(id, buffer);
    const size_t expected = PageModel::FromDisk(id, buffer).FreeBytes() / kFreeSpaceStep;
    // Depth first: the root, and an upper page ahead of each run of bottom pages.
    const uint32_t bottom = block / leaves;
    files.Read({relation, Fork::kFreeSpace, BlockNumber{1 + (bottom / leaves + 1) + bottom}},
               buffer);
    const size_t entry = buffer.at(FreeSpaceNodeOffset(leaves, leaves + block % leaves));
    if (entry != expected) {
      throw Violation("free-space-map",
                      "after a full vacuum the map has {} free bytes for {}, which has {}",
                      entry * kFreeSpaceStep, Describe(id), expected * kFreeSpaceStep);
    }
    files.Read({relation, Fork::kFreeSpace, BlockNumber{0}}, buffer);
    if (buffer.at(FreeSpaceNodeOffset(leaves, 1)) < entry) {
      throw Violation("free-space-map", "after a full vacuum the map's root hides the room on {}",
                      Describe(id));
    }
  }
}

}  // namespace

Recovered CheckRecovery(const faults::Image& crashed, const faults::Image& recovered) {
  return Checker(crashed, recovered).Run();
}

void CheckScans(const Recovered& replayed, const Contents& scanned) {
  if (replayed.contents.size() != scanned.size()) {
    throw Violation("redo-mismatch", "the engine has {} tables, and the replay {}", scanned.size(),
                    replayed.contents.size());
  }
  for (const auto& [name, rows] : scanned) {
    const auto found = replayed.contents.find(name);
    if (found == replayed.contents.end() ||
        (Digest(found->second) != Digest(rows) && !replayed.tables.at(name).unlogged)) {
      throw Violation("redo-mismatch", "a scan of {} returns other rows than the replay finds",
                      name);
    }
  }
}

void CheckFreeSpaceMaps(const faults::Image& image) {
  const DataFiles files(image, RequireControl(image));
  for (const auto& [name, table] : CheckRecovery(image, image).tables) {
    if (!table.unlogged) CheckFreeSpaceMap(files, table.relation);
  }
}

}  // namespace unplug::oracle
