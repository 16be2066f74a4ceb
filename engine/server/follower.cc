#include "engine/server/follower.h"

#include "engine/server/replication.h"

namespace unplug::engine {
namespace {

constexpr std::chrono::milliseconds kRetryDelay{200};
// Several of the primary's heartbeats.
constexpr std::chrono::milliseconds kMinStallLimit{5000};

bool IsPassing(const Error& error) {
  return error.code() == ErrorCode::kLinkDown || error.code() == ErrorCode::kNoBuffer ||
         error.code() == ErrorCode::kDiskFull;
}

}  // namespace

Follower::Follower(Address primary, std::chrono::milliseconds stall_limit, Env& env,
                   Database* database, Log log)
    : primary_(std::move(primary)),
      stall_limit_(std::max(stall_limit, kMinStallLimit)),
      env_(env),
      database_(database),
      log_(std::move(log)),
      thread_([this] {
        std::exception_ptr failure;
        try {
          Run();
        } catch (...) {
          failure = std::current_exception();
        }
        const std::scoped_lock lock(mutex_);
        failure_ = failure;
        done_ = true;
        socket_.reset();
      }) {}

Follower::~Follower() {
  const std::scoped_lock lock(mutex_);
  ends_ = true;
  if (socket_) socket_->Cut();
  ending_.notify_all();
}

bool Follower::Done() {
  const std::scoped_lock lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
  return done_;
}

bool Follower::Connect() {
  std::unique_ptr<Socket> socket = Socket::Connect(primary_, stall_limit_);
  const std::scoped_lock lock(mutex_);
  socket_ = std::move(socket);
  return !ends_;
}

void Follower::Run() {
  std::string said;
  const auto say = [&](const std::string& news) {
    if (std::exchange(said, news) != news) log_(news);
  };
  const std::string following = "following " + primary_.Describe();
  while (database_ == nullptr || database_->standby() != nullptr) {
    try {
      if (!Connect()) return;
      if (database_ == nullptr) {
        say("copying " + primary_.Describe());
        return SeedFrom(*socket_, env_);
      }
      Follow(*socket_, *database_, [&] { say(following); });
    } catch (const Error& error) {
      // Each copy costs the primary a checkpoint, and the next would fit no better.
      if (!IsPassing(error) || (database_ == nullptr && error.code() == ErrorCode::kDiskFull))
        throw;
      std::unique_lock lock(mutex_);
      if (!ends_) say(fmt::format("{}; trying again", error.what()));
      if (ending_.wait_for(lock, kRetryDelay, [&] { return ends_; })) return;
    }
  }
  say("promoted: this is a primary now");
}

}  // namespace unplug::engine
