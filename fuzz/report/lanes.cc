#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "fuzz/report/drawings.h"
#include "fuzz/report/phrases.h"

namespace unplug::fuzz {
namespace {

using Kind = TraceEvent::Kind;
using Lines = std::span<const TraceEvent>;

constexpr size_t kLanePixels = 24;
constexpr size_t kMinPixelsForAMark = 9;
constexpr size_t kMaxLineBytes = 240;

// Each shape is drawn around the origin.
Markup Shape(std::string_view mark) {
  const std::map<std::string_view, const char*> paths = {
      {"action", "M-3 0a3 3 0 1 0 6 0a3 3 0 1 0-6 0"},
      {"change", "M-3-4h6v8h-6z"},
      {"sync", "M-1.5-9h3v18h-3z"},
      {"promise", "M0-7 6 0 0 7-6 0z"},
      {"lost", "M-8-5-5-8 0-3 5-8 8-5 3 0 8 5 5 8 0 3-5 8-8 5-3 0z"},
      {"torn", "M-8-8h7l-3 5 3 4-3 7h-4zM2-8h6v16h-9l3-7-3-4z"},
      {"failure", "M0-9 9 8h-18z"}};
  return Markup::Of(R"(<path d="{}"/>)", paths.at(mark));
}

class Chapter {
 public:
  // `all` has the crashes that can harm this chapter's entries.
  Chapter(Lines lines, Lines all) : lines_(lines) {
    for (const TraceEvent& line : all) {
      if (line.kind == Kind::kHarm && line.entry) harms_[*line.entry] = &line;
    }
    std::set<std::string> files;
    for (const TraceEvent& line : lines) {
      if (line.kind == Kind::kCrash || !line.task.empty()) ++columns_;
      if (!line.file.empty()) files.insert(line.file);
      if (line.file.empty() && !line.task.empty() && LaneOf(line) == lanes_.size())
        lanes_.push_back(line.task);
    }
    // So that client 10 follows client 9.
    std::ranges::sort(lanes_, {},
                      [](const std::string& name) { return std::pair(name.size(), name); });
    tasks_ = lanes_.size();
    lanes_.insert(lanes_.end(), files.begin(), files.end());
  }

  Markup Draw() const {
    Markup names;
    Markup marks;
    for (size_t lane = 0; lane < lanes_.size(); ++lane) {
      const char* kind = lane < tasks_ ? "task" : "file";
      const Markup name(lanes_[lane], 80);
      names += Markup::Of(R"(<div class="{0}" title="{1}">{1}</div>)", kind, name);
      marks += Markup::Of(R"(<line class="lane" x2="100%" y1="{0}" y2="{0}"/>)", Height(lane));
    }
    size_t column = 0;
    for (const TraceEvent& line : lines_) {
      if (line.kind == Kind::kCrash || !line.task.empty()) marks += Mark(line, ++column);
    }
    return Markup::Of(
        R"(<div class="lanes"><div class="names">{}</div><div class="scroll" tabindex="0">)"
        R"(<svg height="{}" style="min-width:{}px">{}</svg></div></div>)",
        names, lanes_.size() * kLanePixels, (columns_ + 2) * kMinPixelsForAMark, marks);
  }

 private:
  static size_t Height(size_t lane) { return lane * kLanePixels + kLanePixels / 2; }

  size_t LaneOf(const TraceEvent& line) const {
    const bool on_file = !line.file.empty();
    const auto first = lanes_.begin() + static_cast<ptrdiff_t>(on_file ? tasks_ : 0);
    return std::find(first, lanes_.end(), on_file ? line.file : line.task) - lanes_.begin();
  }

  Markup Mark(const TraceEvent& line, size_t column) const {
    const double x = 100 * (static_cast<double>(column) + 0.5) / static_cast<double>(columns_ + 2);
    if (line.kind == Kind::kCrash) {
      return Markup::Of(
          R"(<line class="crash" x1="{0:.2f}%" x2="{0:.2f}%" y2="100%"><title>{1}</title></line>)",
          x, Markup(line.text, kMaxLineBytes));
    }
    const std::map<Kind, const char*> marks = {{Kind::kChange, "change"},
                                               {Kind::kSync, "sync"},
                                               {Kind::kPromise, "promise"},
                                               {Kind::kFailure, "failure"}};
    const char* mark = marks.contains(line.kind) ? marks.at(line.kind) : "action";
    std::string title = fmt::format("{}: {}", line.task, line.text);
    if (const auto harm = line.entry ? harms_.find(*line.entry) : harms_.end();
        harm != harms_.end()) {
      mark = harm->second->in_part ? "torn" : "lost";
      title = harm->second->text;
    }
    return Markup::Of(R"(<svg class="{}" x="{:.2f}%" y="{}"><title>{}</title>{}</svg>)", mark, x,
                      Height(LaneOf(line)), Markup(title, kMaxLineBytes), Shape(mark));
  }

  Lines lines_;
  std::map<faults::Sequence, const TraceEvent*> harms_;
  std::vector<std::string> lanes_;  // the tasks, and then the files
  size_t tasks_ = 0;
  size_t columns_ = 0;
};

Markup Legend() {
  Markup legend;
  for (const auto& [mark, meaning] : {std::pair{"action", "operation"},
                                      {"promise", "promise"},
                                      {"change", "write or name"},
                                      {"sync", "sync"},
                                      {"lost", "lost"},
                                      {"torn", "torn or cut"},
                                      {"failure", "check fails"}}) {
    legend += Markup::Of(R"(<span><svg class="{}" viewBox="-10 -10 20 20">{}</svg>{}</span>)", mark,
                         Shape(mark), meaning);
  }
  return Markup::Of(
      R"(<p class="legend">{})"
      R"(<span><svg viewBox="-10 -10 20 20"><line class="crash" y1="-10" y2="10"/></svg>crash</span></p>)",
      legend);
}

}  // namespace

Markup DrawTimeline(const Timeline& timeline) {
  const Lines all = timeline.lines;
  if (all.empty()) return {};
  Markup html = Legend();
  for (auto first = all.begin(); first != all.end();) {
    const auto end = std::ranges::find(first + 1, all.end(), Kind::kChapter, &TraceEvent::kind);
    html += Markup::Of("<h4>{}</h4>{}", Markup(first->text, 80), Chapter({first, end}, all).Draw());
    for (; first != end; ++first) {
      if (first->kind == Kind::kCrash || first->kind == Kind::kHarm)
        html +=
            Markup::Of(R"(<p class="{}">{}</p>)", first->kind == Kind::kCrash ? "event" : "harm",
                       Markup(first->text, kMaxLineBytes));
    }
  }
  Markup steps;
  for (const TraceEvent& line : all)
    steps += Markup::Of("{}\n", Markup(FormatEvent(line), kMaxLineBytes));
  if (timeline.left_out > 0)
    html +=
        Markup::Of(R"(<p class="aside">{} earlier steps are left out; --trace has them all.</p>)",
                   Grouped(timeline.left_out));
  return Markup::Of(
      R"(<div class="timeline">{}</div><details><summary>Step by step</summary><pre>{}</pre></details>)",
      html, steps);
}

}  // namespace unplug::fuzz
