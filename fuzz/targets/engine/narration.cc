#include "fuzz/targets/engine/narration.h"

#include "oracle/violation.h"
#include "oracle/wal_decoder.h"

namespace unplug::fuzz {
namespace {

using format::EventKind;
using format::Raw;

// Empty for the events that are too many to tell.
std::string Describe(const format::Event& event) {
  switch (event.kind) {
    case EventKind::kExtend:
      return fmt::format("extend by {}, from {}", event.count, oracle::Describe(event.page));
    case EventKind::kTruncate:
      return fmt::format("cut off {} and all after it", oracle::Describe(event.page));
    case EventKind::kCommitLogged:
      return fmt::format("log the commit of transaction {}, up to {:#x}", Raw(event.txn),
                         Raw(event.lsn));
    case EventKind::kRedoStart:
      return fmt::format("redo starts at {:#x}", Raw(event.lsn));
    case EventKind::kRedo:
      return fmt::format(
          "redo the {} record up to {:#x}{}",
          oracle::NameOf(static_cast<format::RecordType>(event.count)), Raw(event.lsn),
          event.txn == format::kNoTxn ? "" : fmt::format(", of transaction {}", Raw(event.txn)));
    case EventKind::kRedoPage:
      return fmt::format("  which changes {}", oracle::Describe(event.page));
    case EventKind::kRedoEnd:
      return fmt::format("redo ends at {:#x}", Raw(event.lsn));
    default:
      return "";
  }
}

}  // namespace

void TraceInside(const TraceSink& trace, const faults::Scheduler& clock, SimEnv::Options& options) {
  if (!trace) return;
  const auto tell = [&](const std::string& text, engine::Where where) {
    if (text.empty() || clock.failed()) return;
    trace({TraceEvent::Kind::kInside, text, clock.steps(), clock.NameOf(clock.current()),
           faults::Describe(where)});
  };
  options.on_probe = [tell](format::Probe probe, engine::Where where) {
    tell(fmt::format("rare path: {}", format::kProbeNames.at(Raw(probe))), where);
  };
  options.observer = [tell, watch = options.observer](const format::Event& event,
                                                      engine::Where where) {
    tell(Describe(event), where);
    if (watch) watch(event, where);
  };
}

}  // namespace unplug::fuzz
