#include "oracle/recovery_check.h"

#include <algorithm>

#include "oracle/index_check.h"
#include "oracle/row_fields.h"

namespace unplug::oracle {
namespace {

// A line pointer that is in use.
struct Slot {
  IndexedRows::key_type place;
  std::optional<Bytes> row;  // nothing once it is pruned
  RowHash hash = 0;
  bool live = false;
};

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

Control RequireControl(const faults::Image& image) {
  const std::optional<Control> control = ReadControl(image.FindFile(kControlFile));
  if (!control) throw Violation("bad-page", "the control file is missing or damaged");
  return *control;
}

// Whole records may have survived behind a torn one, and new records must never lead up to them.
void CheckWalTailIsGone(const faults::Image& crashed, const faults::Image& recovered,
                        const Control& control) {
  const uint64_t last = Raw(control.redo) / control.geometry.wal_segment_bytes;
  for (const auto& [name, inode] : recovered.Get(*recovered.Resolve(kWalDirectory)).entries) {
    const uint64_t segment = ParseWalSegmentName(name).value_or(0);
    if (segment < last || crashed.Resolve(WalSegmentPath(segment)) != inode) continue;
    const faults::FileContent& file = recovered.Get(inode).content;
    uint64_t at = segment == last ? Raw(control.redo) % control.geometry.wal_segment_bytes : 0;
    for (; at < file.length(); at += faults::kBlockBytes - at % faults::kBlockBytes) {
      const faults::Block& block = file.block(at / faults::kBlockBytes);
      if (!block.Shares({}) && !IsAllZero(block.bytes().subspan(at % faults::kBlockBytes)))
        throw Violation("wal-rule", "recovery leaves old bytes past the WAL's end, in {}", name);
    }
  }
}

class Checker {
 public:
  // A crash before the control file existed leaves nothing to replay.
  Checker(const faults::Image& crashed, const faults::Image& recovered, PageMemo& memo)
      : memo_(memo),
        control_(RequireControl(recovered)),
        engine_(recovered, control_),
        replay_(crashed,
                crashed.FindFile(kControlFile) != nullptr ? RequireControl(crashed) : control_,
                memo) {}

  Recovered Run() {
    if (control_.redo != replay_.wal_end()) {
      throw Violation("redo-mismatch", "the engine's WAL ends at {:#x}, and the replay's at {:#x}",
                      Raw(control_.redo), Raw(replay_.wal_end()));
    }
    const TableFiles catalog{{kCatalogNumber, control_.catalog_salt},
                             {kCatalogTypes.begin(), kCatalogTypes.end()}};
    CheckTable(catalog, [&](const Slot& slot) {
      if (slot.live) AddCatalogRow(FieldsOf(catalog, slot));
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
    if (CheckPage(id)->model.is_new()) throw Violation("bad-page", "{} is missing", Describe(id));
  }

  void CheckRows(const std::string& name, const TableFiles& table, Rows& rows) {
    std::vector<IndexedRows> indexed(table.indexes.size());
    CheckTable(table, [&](const Slot& slot) {
      if (slot.live) rows.push_back(slot.hash);
      if (indexed.empty() && !table.partition_key) return;
      const std::vector<Field>* fields = slot.row ? &FieldsOf(table, slot) : nullptr;
      for (size_t i = 0; i < indexed.size(); ++i) {
        indexed[i].emplace_hint(indexed[i].end(), slot.place,
                                AsIndexed(table.indexes[i], fields, slot.live));
      }
      if (!slot.live || !table.partition_key) return;
      // A partitioned table has no bounds, and so takes no row itself.
      const std::string key = KeyOf((*fields)[*table.partition_key]);
      if (key < table.lower_bound || key >= table.upper_bound)
        throw Violation("phantom-row", "{} holds a row that lies outside its bounds", name);
    });
    for (size_t i = 0; i < indexed.size(); ++i) {
      const RelationId relation = table.indexes[i].relation;
      std::vector<DiskPagePtr> held;
      std::vector<const PageModel*> pages;
      for (BlockNumber block{0}, end = SizeOf(relation, Fork::kMain); block < end; ++block)
        pages.push_back(&held.emplace_back(CheckPage({relation, Fork::kMain, block}))->model);
      CheckIndex(fmt::format("index \"{}\" of {}", table.indexes[i].name, name), pages, indexed[i]);
    }
  }

  const std::vector<Field>& FieldsOf(const TableFiles& table, const Slot& slot) {
    SplitRow(table.columns, *slot.row, fields_);
    return fields_;
  }

  // Checks that the engine's page is sound and equals the replay's, and returns it.
  DiskPagePtr CheckPage(const PageId& id) {
    DiskPagePtr found = memo_.Read(engine_, id);
    const PageModel& page = found->Sound();
    if (page.lsn > replay_.wal_end())
      throw Violation("bad-page", "{} is newer than the WAL", Describe(id));
    PageModel::Difference difference;
    if (const PageModel* replayed = replay_.Find(id)) {
      difference = page.DifferenceFrom(*replayed);
    } else if (const DiskPagePtr untouched = memo_.Read(replay_.files(), id); untouched != found) {
      difference = page.DifferenceFrom(untouched->Sound());
    }
    if (difference) {
      throw Violation("redo-mismatch", "the engine and the replay differ on {}", Describe(id))
          .Comparing(difference->second, difference->first);
    }
    ++result_.pages;
    return found;
  }

  BlockNumber SizeOf(RelationId relation, Fork fork) const {
    return std::max(engine_.Size(relation.number, fork), replay_.Size(relation, fork));
  }

  std::set<BlockNumber> CheckVisibilityPages(RelationId relation) {
    std::set<BlockNumber> set_bits;
    for (BlockNumber block{0}, end = SizeOf(relation, Fork::kVisibility); block < end; ++block) {
      const DiskPagePtr held = CheckPage({relation, Fork::kVisibility, block});
      const PageModel& page = held->model;
      const Geometry& geometry = control_.geometry;
      const uint32_t stride = geometry.visibility_gap + 1U;
      for (uint32_t bit = stride - 1; bit < page.bits.size() * 8; bit += stride) {
        if (page.Bit(bit))
          set_bits.insert(BlockNumber{Raw(block) * geometry.visibility_bits + bit / stride});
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

  void HashRows(const TableFiles& table, DiskPage& page) {
    const std::vector<PageModel::Item>& items = page.model.items;
    if (page.row_hashes.size() == items.size() && page.columns == table.columns) return;
    std::vector<RowHash> hashes(items.size());
    for (size_t slot = 0; slot < items.size(); ++slot) {
      if (items[slot].state != PageModel::Item::State::kTuple) continue;
      if (!SplitRow(table.columns, items[slot].row, fields_))
        throw Violation("bad-page", "a row on {} does not fit its columns", Describe(page.id));
      hashes[slot] = HashOf(fields_);
    }
    page.columns = table.columns;
    page.row_hashes = std::move(hashes);
  }

  template <typename SlotVisitor>
  void CheckTable(const TableFiles& table, const SlotVisitor& visit) {
    std::set<BlockNumber> set_bits = CheckVisibilityPages(table.relation);
    for (BlockNumber block{0}, end = SizeOf(table.relation, Fork::kMain); block < end; ++block) {
      const PageId id{table.relation, Fork::kMain, block};
      const DiskPagePtr held = CheckPage(id);
      const PageModel& page = held->model;
      if ((set_bits.erase(block) > 0) != page.all_visible) {
        throw Violation("visibility-map",
                        "the map and the page disagree on whether {} is all-visible", Describe(id));
      }
      if (page.index) throw Violation("bad-page", "{} is an index page in a table", Describe(id));
      HashRows(table, *held);
      for (size_t slot = 0; slot < page.items.size(); ++slot) {
        const PageModel::Item& item = page.items[slot];
        if (item.state == PageModel::Item::State::kDead) visit(Slot{{block, slot}});
        if (item.state != PageModel::Item::State::kTuple) continue;
        const bool live = IsLive(id, item.header);
        if (!live && page.all_visible)
          throw Violation("visibility-map", "{} is marked all-visible, and holds a dead tuple",
                          Describe(id));
        visit(Slot{{block, slot}, item.row, held->row_hashes[slot], live});
      }
    }
    if (!set_bits.empty()) {
      throw Violation("visibility-map", "a bit is set for {}, which does not exist",
                      Describe({table.relation, Fork::kMain, *set_bits.begin()}));
    }
  }

  PageMemo& memo_;
  const Control control_;
  const DataFiles engine_;
  const Replay replay_;
  std::vector<Field> fields_;
  std::pair<TxnId, bool> last_txn_{kNoTxn, false};
  Recovered result_;
};

}  // namespace

Recovered CheckRecovery(const faults::Image& crashed, const faults::Image& recovered,
                        PageMemo& memo) {
  Recovered result = Checker(crashed, recovered, memo).Run();
  const std::optional<Control> before = ReadControl(crashed.FindFile(kControlFile));
  // With no recovery in between, the log may end in a segment that was recycled.
  if (const Control after = RequireControl(recovered);
      before && before->crash_count < after.crash_count)
    CheckWalTailIsGone(crashed, recovered, after);
  return result;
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

}  // namespace unplug::oracle
