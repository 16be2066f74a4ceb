// Any page that the engine accepts can be read and vacuumed, and it accepts all that the oracle
// does. The input is a page without its free space. It also serves as a free space page.
#include "engine/fsm/free_space_page.h"
#include "engine/heap/heap_page.h"
#include "engine/heap/row.h"
#include "engine/index/index_page.h"
#include "engine/storage/checksum.h"
#include "engine/storage/page.h"
#include "engine/wal/wal_record.h"
#include "fuzz/libfuzzer/programs/one_file.h"
#include "fuzz/workload/rows.h"
#include "oracle/page_model.h"
#include "oracle/violation.h"

namespace unplug::engine {
namespace {

constexpr PageId kId{{2, 7}, Fork::kMain, BlockNumber{3}};

bool OracleAccepts(Bytes page) try {
  oracle::PageModel::FromDisk(kId, page);
  return true;
} catch (const oracle::Violation&) {
  return false;
}

void CheckIndexPage(MutableBytes bytes) {
  IndexPage page(bytes);
  for (size_t position = 0; position < page.count(); ++position) {
    ENGINE_ASSERT(page.LowerBound(page.Key(position)) <= page.count());
    if (page.header().level > 0) page.Child(page.ChildFor(page.Key(position)));
  }
  page.Fill(page.header(), page.high_key(), page.Entries());
  ENGINE_ASSERT(HasSoundLayout(Fork::kMain, bytes));
}

void CheckHeapPage(Bytes image) {
  PageBuffer bytes{};
  if (!RestoreImage(image, bytes)) CopyInto(bytes, 0, image);
  SealPage(kId, bytes);
  if (!IsSoundPage(kId, bytes)) return ENGINE_ASSERT(!OracleAccepts(bytes));
  if (IsIndexPage(bytes)) return CheckIndexPage(bytes);
  HeapPage page(bytes);
  ByteBuffer odd_slots;
  Row row;
  for (Slot slot = 0; slot < page.slot_count(); ++slot) {
    if (!page.HasTuple(slot)) continue;
    DecodeRow(fuzz::GeneratedSchema(), page.RowBytes(slot), row);
    if (slot % 2 == 1) Append(odd_slots, BytesOf(slot));
  }
  ENGINE_ASSERT(page.Apply(RecordType::kPrune, kNoTxn, odd_slots));
  ENGINE_ASSERT(page.Apply(RecordType::kFreeSlots, kNoTxn, odd_slots));
  ENGINE_ASSERT(HasSoundLayout(Fork::kMain, bytes));
}

void CheckFreeSpacePage(Env& env, Bytes nodes) {
  constexpr uint32_t kLeaves = 16;
  if (nodes.size() < 2 * size_t{kLeaves}) return;
  PageBuffer bytes{nodes[0]};
  for (uint32_t node = 1; node < 2 * kLeaves; ++node)
    bytes.at(FreeSpaceNodeOffset(kLeaves, node)) = nodes[node];
  FreeSpacePage page(bytes, kLeaves);
  const std::optional<uint32_t> slot = page.Search(env, nodes.back(), true);
  ENGINE_ASSERT(!slot || (*slot < kLeaves && page.Get(*slot) >= nodes.back()));
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (size > kPageBytes) return -1;
  CheckHeapPage({data, size});
  fuzz::WithFile("unused", {}, [&](DataDirectory& directory, const faults::Image&) {
    CheckFreeSpacePage(directory.env(), {data, size});
  });
  return 0;
}

}  // namespace unplug::engine
