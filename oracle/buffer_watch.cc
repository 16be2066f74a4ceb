#include "oracle/buffer_watch.h"

#include <algorithm>

#include "oracle/data_files.h"

namespace unplug::oracle {
namespace {

bool HasOtherPins(const std::vector<faults::TaskId>& pins, faults::TaskId task) {
  return pins.size() > 1 || (pins.size() == 1 && pins[0] != task);
}

std::string NameOf(const std::optional<PageId>& page) {
  return page ? Describe(*page) : "a buffer";
}

}  // namespace

void BufferWatch::OnEvent(faults::TaskId task, const Event& event) {
  if (task >= tasks_.size()) tasks_.resize(task + 1);
  if (Raw(event.buffer) >= buffers_.size()) buffers_.resize(Raw(event.buffer) + 1);
  Holdings& holdings = tasks_[task];
  Buffer& buffer = buffers_[Raw(event.buffer)];
  switch (event.kind) {
    case EventKind::kLatchTaken:
    case EventKind::kLatchTried:
      holdings.has_waited = event.kind == EventKind::kLatchTaken;
      break;
    case EventKind::kIoStart:
      if (std::exchange(buffer.has_io, true))
        throw Violation("pin", "two tasks have an I/O in progress on {}", Describe(event.page));
      ++holdings.ios;
      break;
    case EventKind::kIoEnd:
      buffer.has_io = false;
      --holdings.ios;
      break;
    case EventKind::kPin:
      ++holdings.pins;
      buffer.pins.push_back(task);
      break;
    case EventKind::kUnpin: {
      const auto pin = std::ranges::find(buffer.pins, task);
      if (pin == buffer.pins.end())
        throw Violation("pin", "a task releases a pin that it does not hold");
      buffer.pins.erase(pin);
      --holdings.pins;
      break;
    }
    case EventKind::kValid:
      if (!Exists(event.page))
        throw Violation("extension", "a valid buffer holds {}, past the end of its file",
                        Describe(event.page));
      if (event.count == 0) CheckFill(event);
      if (!valid_pages_.insert(event.page).second)
        throw Violation("pin", "two buffers hold {}", Describe(event.page));
      buffer.page = event.page;
      break;
    case EventKind::kEvict:
      if (HasOtherPins(buffer.pins, task))
        throw Violation("pin", "{} was evicted while it was pinned", NameOf(buffer.page));
      if (buffer.page) valid_pages_.erase(*buffer.page);
      buffer.page.reset();
      buffer.crc.reset();
      break;
    case EventKind::kContentLock:
      buffer.pins_at_lock = buffer.pins;
      CheckPageLock(buffer, holdings, event);
      break;
    case EventKind::kContentUnlock:
      if (holdings.heap_page == event.buffer) holdings.heap_page.reset();
      CheckBytes(buffer, event.bytes, /*may_differ=*/event.count != 0);
      break;
    case EventKind::kTuplesMoved:
      if (buffer.pins_at_lock.empty() || HasOtherPins(buffer.pins_at_lock, task)) {
        throw Violation("pin", "the tuples of {} moved without a cleanup lock",
                        NameOf(buffer.page));
      }
      break;
    default:
      CheckFileEvent(event);
  }
}

// Checks that a buffer which becomes valid unlocked starts with the page header that its file has.
// Whoever fills a buffer with anything else must lock it first.
void BufferWatch::CheckFill(const Event& event) const {
  std::array<uint8_t, sizeof(PageHeader)> header{};
  if (const faults::FileContent* file = FileOf(event.page))
    file->Read(OffsetOf(event.page), header);
  if (!AsText(event.bytes).starts_with(AsText(header)))
    throw Violation("pin", "a buffer is open to all, and lacks the bytes of {}",
                    Describe(event.page));
}

void BufferWatch::CheckPageLock(Buffer& buffer, Holdings& holdings, const Event& event) {
  CheckBytes(buffer, event.bytes, /*may_differ=*/false);
  if (!holdings.has_waited || !buffer.page || buffer.page->fork != Fork::kMain) return;
  const auto header = Load<PageHeader>(event.bytes);
  if (header.lower == 0 || header.flags == kPageOfIndex) return;
  if (std::exchange(holdings.heap_page, event.buffer))
    throw Violation("deadlock", "a task locks {} and another heap page", NameOf(buffer.page));
}

void BufferWatch::CheckBytes(Buffer& buffer, Bytes bytes, bool may_differ) {
  // A search of the free space map leaves a hint for the next, which need never be written.
  if (!buffer.page || buffer.page->fork == Fork::kFreeSpace) return;
  const uint32_t crc = Crc(bytes, {});
  if (std::exchange(buffer.crc, crc).value_or(crc) != crc && !may_differ) {
    throw Violation("pin", "{} has changed without its exclusive lock, or is not marked dirty",
                    NameOf(buffer.page));
  }
}

void BufferWatch::CheckFileEvent(const Event& event) {
  switch (event.kind) {
    case EventKind::kExtend:
      CheckExtension(event);
      break;
    case EventKind::kTruncate:
      CheckTruncation(event.page);
      if (const PageId last{event.page.relation, event.page.fork, BlockNumber{event.count - 1}};
          event.count > 0 && !Exists(last))
        throw Violation("extension", "a truncation keeps {}, and the files end before it",
                        Describe(last));
      break;
    case EventKind::kTrimmed:
      if (Exists(event.page))
        throw Violation("extension", "vacuum leaves {} in the files, past the table's end",
                        Describe(event.page));
      break;
    case EventKind::kFreeSpaceSearch:
      if (event.count > kMaxSearchVisits)
        throw Violation("free-space-map", "a search visited {} map pages", event.count);
      break;
    case EventKind::kFreeSpaceUsed:
      if (!Exists(event.page))
        throw Violation("free-space-map", "the map led to {}, past the end of its file",
                        Describe(event.page));
      break;
    default:
      break;
  }
}

const faults::FileContent* BufferWatch::FileOf(const PageId& page) const {
  return cache_.FindFile(
      SegmentPath({page.relation.number, page.fork, Raw(page.block) / geometry_.segment_blocks}));
}

uint64_t BufferWatch::OffsetOf(const PageId& page) const {
  return uint64_t{Raw(page.block) % geometry_.segment_blocks} * kPageBytes;
}

bool BufferWatch::Exists(const PageId& page) const {
  if (const faults::FileContent* file = FileOf(page);
      file != nullptr && file->length() > OffsetOf(page))
    return true;
  // A crash can leave a hole below a later segment.
  return page.block <
         DataFiles(cache_, {.geometry = geometry_}).Size(page.relation.number, page.fork);
}

void BufferWatch::CheckExtension(const Event& event) {
  BlockNumber& end = handed_out_[{event.page.relation, event.page.fork}];
  if (event.page.block < end)
    throw Violation("extension", "{} was handed out twice", Describe(event.page));
  end = event.page.block + event.count;
}

void BufferWatch::CheckTruncation(const PageId& first_gone) {
  BlockNumber& end = handed_out_[{first_gone.relation, first_gone.fork}];
  end = std::min(end, first_gone.block);
  for (const Buffer& buffer : buffers_) {
    const std::optional<PageId>& page = buffer.page;
    if (page && page->relation == first_gone.relation && page->fork == first_gone.fork &&
        page->block >= first_gone.block) {
      throw Violation("extension", "a valid buffer still holds {} after a truncation",
                      Describe(*page));
    }
  }
}

void BufferWatch::OnEntry(const faults::Entry& entry,
                          const std::vector<faults::Block>& overwritten) const {
  if (overwritten.empty()) return;
  const std::string& file = cache_.Get(entry.inode).label;
  const std::optional<SegmentName> name = ParseSegmentName(BaseName(file));
  if (!name || name->fork == Fork::kFreeSpace) return;
  const auto in_use = [](const faults::Block& block) {
    return Load<PageHeader>(block.bytes()).lsn != Lsn{0};
  };
  for (size_t i = 0; i < overwritten.size(); ++i) {
    const uint64_t offset = (entry.offset / faults::kBlockBytes + i) * faults::kBlockBytes;
    if (offset % kPageBytes == 0 && in_use(overwritten[i]) && !in_use(entry.blocks[i])) {
      throw Violation("extension", "the page at {} of {} was overwritten by zeros", offset, file);
    }
  }
}

void BufferWatch::CheckIdle(faults::TaskId task) const {
  if (task >= tasks_.size()) return;
  if (const Holdings& holdings = tasks_[task]; holdings.pins != 0 || holdings.ios != 0) {
    throw Violation("pin", "a task that has ended its work still holds {} pins and {} I/Os",
                    holdings.pins, holdings.ios);
  }
}

void BufferWatch::CheckAllIdle() const {
  for (faults::TaskId task = 0; task < tasks_.size(); ++task) CheckIdle(task);
}

}  // namespace unplug::oracle
