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
    case EventKind::kLock:
      ++holdings.locks;
      break;
    case EventKind::kUnlock:
      --holdings.locks;
      break;
    case EventKind::kIoStart:
      ++holdings.ios;
      break;
    case EventKind::kIoEnd:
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
      buffer.page = event.page;
      break;
    case EventKind::kEvict:
      if (HasOtherPins(buffer.pins, task))
        throw Violation("pin", "{} was evicted while it was pinned", NameOf(buffer.page));
      buffer.page.reset();
      break;
    case EventKind::kContentLock:
      buffer.pins_at_lock = buffer.pins;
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

bool BufferWatch::Exists(const PageId& page) const {
  const uint32_t segment = Raw(page.block) / geometry_.segment_blocks;
  const faults::FileContent* file =
      cache_.FindFile(SegmentPath({page.relation.number, page.fork, segment}));
  if (file != nullptr &&
      file->length() > uint64_t{Raw(page.block) % geometry_.segment_blocks} * kPageBytes)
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
  const std::optional<SegmentName> name =
      ParseSegmentName(std::string_view(file).substr(file.rfind('/') + 1));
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
  const auto [pins, locks, ios] = tasks_[task];
  if (pins != 0 || locks != 0 || ios != 0) {
    throw Violation("pin",
                    "a task that has ended its work still holds {} pins, {} locks and {} I/Os",
                    pins, locks, ios);
  }
}

void BufferWatch::CheckAllIdle() const {
  for (faults::TaskId task = 0; task < tasks_.size(); ++task) CheckIdle(task);
}

}  // namespace unplug::oracle
