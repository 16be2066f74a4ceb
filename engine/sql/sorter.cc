#include "engine/sql/sorter.h"

#include <algorithm>
#include <queue>

#include "engine/format/file_names.h"

namespace unplug::engine {
namespace {

constexpr size_t kChunkBytes = size_t{64} * 1024;

DiskFile OpenNameless(DataDirectory& directory) {
  // If a crash comes between these two calls, the next start-up removes the name.
  const std::string path =
      fmt::format("{}/{}{:x}", kTableDirectory, kSortFilePrefix, directory.env().Random());
  DiskFile file = directory.OpenOrCreate(path);
  directory.RemoveIfPresent(path);
  return file;
}

}  // namespace

// Reads one run: each key and each payload follows its uint32_t length.
class Sorter::Run {
 public:
  Run(const DiskFile& file, uint64_t start, uint64_t end) : file_(&file), next_(start), end_(end) {}

  bool Next() {
    if (next_ == end_ && used_ == chunk_.size()) return false;
    for (std::string* part : {&record_.key, &record_.payload})
      *part = AsText(Take(Load<uint32_t>(Take(sizeof(uint32_t)))));
    return true;
  }
  const Record& record() const { return record_; }

 private:
  Bytes Take(size_t bytes) {
    if (chunk_.size() - used_ < bytes) {
      next_ -= chunk_.size() - used_;
      chunk_.resize(std::min<uint64_t>(std::max(bytes, kChunkBytes), end_ - next_));
      next_ += file_->Read(next_, chunk_);
      used_ = 0;
    }
    return Slice(Bytes(chunk_), std::exchange(used_, used_ + bytes), bytes);
  }

  const DiskFile* file_;
  uint64_t next_;
  uint64_t end_;
  ByteBuffer chunk_;
  size_t used_ = 0;
  Record record_;
};

void Sorter::Add(std::string key, std::string payload) {
  bytes_ += sizeof(Record) + key.size() + payload.size();
  records_.push_back({std::move(key), std::move(payload)});
  if (bytes_ <= memory_bytes_) return;
  SortInMemory();
  if (bytes_ > memory_bytes_ / 2) Spill();
}

void Sorter::SortInMemory() {
  std::ranges::sort(records_, {}, &Record::key);
  records_.resize(std::min<uint64_t>(records_.size(), wanted_));
  bytes_ = 0;
  for (const Record& record : records_)
    bytes_ += sizeof(Record) + record.key.size() + record.payload.size();
}

void Sorter::Spill() {
  if (!file_) file_ = OpenNameless(directory_);
  uint64_t end = run_ends_.empty() ? 0 : run_ends_.back();
  ByteBuffer chunk;
  for (const Record& record : records_) {
    for (const std::string* part : {&record.key, &record.payload}) {
      Append(chunk, BytesOf(static_cast<uint32_t>(part->size())));
      Append(chunk, AsBytes(*part));
    }
    if (chunk.size() < kChunkBytes && &record != &records_.back()) continue;
    file_->Write(std::exchange(end, end + chunk.size()), chunk);
    chunk.clear();
  }
  run_ends_.push_back(end);
  records_.clear();
  bytes_ = 0;
}

void Sorter::Drain(const std::function<void(std::string_view)>& consume) {
  SortInMemory();
  if (!file_) {
    for (const Record& record : records_) consume(record.payload);
    return;
  }
  Spill();
  std::vector<Run> runs;
  const auto later = [&](size_t a, size_t b) {
    return std::tie(runs[a].record().key, a) > std::tie(runs[b].record().key, b);
  };
  std::priority_queue<size_t, std::vector<size_t>, decltype(later)> heads(later);
  for (size_t i = 0; i < run_ends_.size(); ++i) {
    if (runs.emplace_back(*file_, i == 0 ? 0 : run_ends_[i - 1], run_ends_[i]).Next())
      heads.push(i);
  }
  for (uint64_t count = 0; count < wanted_ && !heads.empty(); ++count) {
    const size_t first = heads.top();
    heads.pop();
    consume(runs[first].record().payload);
    if (runs[first].Next()) heads.push(first);
  }
}

}  // namespace unplug::engine
