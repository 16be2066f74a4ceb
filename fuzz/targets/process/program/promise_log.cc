#include "fuzz/targets/process/program/promise_log.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "fuzz/case/text.h"

namespace unplug::fuzz {
namespace {

using faults::Sequence;

constexpr size_t kImagesKept = 4;
constexpr ptrdiff_t kMomentsBesideAHint = 200;

}  // namespace

PromiseLog::PromiseLog(const faults::ProcessRecording& recording, PromiseLog* earlier,
                       Sequence crash_point)
    : journal_(&recording.journal),
      first_(journal_->start().next_sequence()),
      end_(journal_->next_sequence()),
      known_{{first_, journal_->start().Cached()}} {
  after_promises_.push_back(0);
  if (earlier != nullptr) {
    known_.emplace(0, earlier->At(0));
    after_promises_.push_back(first_);
    for (const Promise& promise :
         std::span(earlier->promises_).first(earlier->LastBefore(crash_point)))
      promises_.push_back({first_, promise.line, false, true});
  }
  for (const faults::EntryPtr& entry : journal_->entries()) {
    if (entry->changes_anything()) after_changes_.push_back(entry->sequence + 1);
    if (entry->kind != faults::Entry::Kind::kPromise) continue;
    const bool is_exit = recording.OriginOf(entry->sequence).call == faults::kExitCall;
    promises_.push_back({entry->sequence + 1, is_exit ? std::nullopt : std::optional(entry->text),
                         recording.OriginOf(entry->sequence).overlapped});
    after_promises_.push_back(entry->sequence + 1);
  }
  Index();
}

PromiseLog::PromiseLog(std::vector<Promise> promises, Sequence end,
                       std::map<Sequence, faults::Image> known)
    : promises_(std::move(promises)), end_(end), known_(std::move(known)) {
  Index();
}

void PromiseLog::Index() {
  line_ends_.push_back(0);
  digests_.push_back(0);
  for (const Promise& promise : promises_) {
    digests_.push_back(faults::Mix(digests_.back(), promise.line ? faults::Hash(*promise.line)
                                                    : promise.is_inherited ? 1
                                                                           : 0));
    if (promise.line) lines_ += *promise.line + '\n';
    if (!promise.line && !promise.is_inherited) exit_ = line_ends_.size();
    line_ends_.push_back(lines_.size());
  }
}

size_t PromiseLog::LastBefore(Sequence point) const {
  return std::ranges::upper_bound(promises_, point, {}, &Promise::moment) - promises_.begin();
}

Sequence PromiseLog::MomentOf(size_t promise) const {
  if (promise == 0) return 0;
  return promise > last() ? end_ : promises_[promise - 1].moment;
}

std::string PromiseLog::NameOf(size_t promise) const {
  constexpr size_t kMaxBytes = 120;
  if (promise == 0) return "the start";
  if (promise > last()) return "the end";
  const std::optional<std::string>& line = promises_[promise - 1].line;
  return line ? fmt::format("the line \"{}\"", Printable(*line, kMaxBytes)) : "the exit";
}

std::string PromiseLog::Lines(size_t promise) const {
  return lines_.substr(0, line_ends_.at(std::min(promise, last())));
}

std::set<std::string> PromiseLog::Leftovers() const {
  std::set<std::string> paths;
  if (journal_ == nullptr) return paths;
  std::set<faults::Inode> files;
  for (const faults::Pending& operation : journal_->start().pending())
    files.insert(operation.entry->inode);
  for (const faults::EntryPtr& entry : journal_->entries()) files.erase(entry->inode);
  for (const faults::Inode file : files) paths.insert(known_.at(first_).Get(file).label);
  return paths;
}

bool PromiseLog::HasUserAttributes() const {
  const auto has_any = [](const faults::Traits& traits) {
    return std::ranges::any_of(traits.attributes, [](const auto& attribute) {
      return attribute.first.starts_with("user.");
    });
  };
  for (const auto& [moment, image] : known_) {
    for (uint32_t number = 0; image.Has(faults::Inode{number}); ++number) {
      if (has_any(image.Get(faults::Inode{number}))) return true;
    }
  }
  return journal_ != nullptr &&
         std::ranges::any_of(journal_->entries(), has_any, &faults::Entry::traits);
}

void PromiseLog::Borrow(PromiseLog* model) {
  met_an_error_ = true;
  model_ = model;
}

faults::Image PromiseLog::AtPromise(size_t promise) {
  // Where it has stopped, it may have been on the way to the model's next promise.
  const size_t made = std::min(promise, last());
  if (model_ == nullptr || made > model_->last() || DigestOf(made) != model_->DigestOf(made))
    return At(MomentOf(promise));
  return model_->AtPromise(promise);
}

faults::Image PromiseLog::At(Sequence moment) {
  const auto nearest = std::prev(known_.upper_bound(moment));
  faults::Image image = nearest->second;
  if (nearest->first == moment || journal_ == nullptr || moment < first_) return image;
  for (Sequence at = nearest->first; at < moment; ++at)
    faults::Perform(journal_->entries()[at - first_], image);
  // So that the copies need not work it out again.
  image.Hash();
  known_.emplace(moment, image);
  recent_.push_back(moment);
  if (recent_.size() > kImagesKept) {
    known_.erase(recent_.front());
    recent_.pop_front();
  }
  return image;
}

std::vector<Sequence> PromiseLog::Moments(Sequence first, Sequence end, bool at_promises,
                                          std::array<Sequence, 2> hints) const {
  const std::vector<Sequence>& all = at_promises ? after_promises_ : after_changes_;
  const auto from = std::ranges::lower_bound(all, first);
  const auto to = std::max(from, std::ranges::lower_bound(all, end));
  std::set<Sequence> chosen(from, std::min(from + (from == to ? 0 : 1), to));
  for (const Sequence hint : hints) {
    const auto near = std::lower_bound(from, to, hint);
    chosen.insert(near - std::min(near - from, kMomentsBesideAHint),
                  near + std::min(to - near, kMomentsBesideAHint));
  }
  return {chosen.begin(), chosen.end()};
}

}  // namespace unplug::fuzz
