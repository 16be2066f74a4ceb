#include "engine/env/descriptor_pool.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "engine/env/sleep_notice.h"

namespace unplug::engine {

DescriptorPool::DescriptorPool(int directory) : directory_(directory) {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  capacity_ = files.rlim_cur / 2;
}

void DescriptorPool::Add(Member& member) {
  const std::scoped_lock lock(mutex_);
  // Two rounds find a file unless all are busy, and one more than the capacity does no harm then.
  for (size_t tries = 2 * open_.size(); open_.size() >= capacity_ && tries > 0; --tries) {
    if (Member& oldest = *open_.front(); oldest.TryClose()) {
      oldest.place_.reset();
      open_.pop_front();
    } else {
      open_.splice(open_.end(), open_, open_.begin());
    }
  }
  member.place_ = open_.insert(open_.end(), &member);
}

DescriptorPool::Member::Member(DescriptorPool& pool, Descriptor descriptor, std::string path)
    : pool_(pool), path_(std::move(path)), descriptor_(std::move(descriptor)) {
  if (!path_.empty()) pool_.Add(*this);
}

DescriptorPool::Member::~Member() {
  const std::scoped_lock lock(pool_.mutex_);
  if (place_) pool_.open_.erase(*place_);
}

bool DescriptorPool::Member::Reopen() {
  {
    const std::scoped_lock lock(mutex_);
    if (descriptor_.get() >= 0) return true;
    descriptor_ = Descriptor(openat(pool_.directory_, path_.c_str(), O_RDWR | O_CLOEXEC));
    if (descriptor_.get() < 0) return false;
    was_used_ = true;
  }
  pool_.Add(*this);
  return true;
}

bool DescriptorPool::Member::TryClose() {
  if (was_used_.exchange(false)) return false;
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) return false;
  // The kernel may forget a failed write-back of a file that nobody has open.
  if (is_unsynced_.exchange(false)) {
    AnnounceSleep();
    if (fdatasync(descriptor_.get()) != 0) sync_error_ = errno;
  }
  descriptor_ = Descriptor(-1);
  return true;
}

int64_t DescriptorPool::Member::Sync() {
  return Use([&](int descriptor) {
    is_unsynced_ = false;
    errno = sync_error_;
    return sync_error_ != 0 ? -1 : fdatasync(descriptor);
  });
}

}  // namespace unplug::engine
